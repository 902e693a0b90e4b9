#include "pipeline/report/board_json.h"

namespace espalier {
namespace {

const char* type_of(const LayerTime& layer) {
    if (layer.is_int8()) return "int8";
    return layer.is_half() ? "float16" : "float32";
}

Json layer_object(const LayerTime& layer) {
    return {{"name", layer.name},
            {"kernel", layer.kernel},
            {"fused", layer.fused},
            {"tuned", layer.tuned},
            {"ms", layer.ms},
            {"zeros", or_null(layer.zeros)},
            {"gflops", layer.zeros ? Json(layer.gflops()) : Json()},
            {"type", type_of(layer)},
            {"floats_because", layer.floats_because ? Json(*layer.floats_because) : Json()},
            {"dense_because", layer.dense_because.empty() ? Json() : Json(layer.dense_because)}};
}

Json sensors_object(const Sensors& sensors) {
    return {{"celsius", or_null(sensors.celsius)},
            {"cpu_mhz", or_null(sensors.cpu_mhz)},
            {"gpu_mhz", or_null(sensors.gpu_mhz)}};
}

Json shape_object(const ShapeResult& result, EngineKind engine) {
    const Timing& timing = result.timing;
    const Latency& latency = timing.latency;
    const auto if_timed = [&](double value) { return latency.runs > 0 ? Json(value) : Json(); };
    const auto if_ours = [&](auto value) {
        return has_kernels(engine) && latency.runs > 0 ? Json(value) : Json();
    };
    return {
        {"shape", result.shape},
        {"first_ms", if_ours(timing.first_ms)},
        {"compile_ms", if_ours(timing.compile_ms)},
        {"p50_ms", if_timed(latency.p50_ms)},
        {"p95_ms", if_timed(latency.p95_ms)},
        {"p99_ms", if_timed(latency.p99_ms)},
        {"max_ms", if_timed(latency.max_ms)},
        {"runs", latency.runs},
        {"drift", if_timed(latency.drift)},
        {"drifted", latency.drifted},
        {"before", sensors_object(result.before)},
        {"after", sensors_object(result.after)},
        {"error", engine == EngineKind::command ? Json() : Json(timing.error)},
        {"allowed_error", engine == EngineKind::command ? Json() : Json(timing.allowed_error())},
        {"activation_bytes", if_ours(timing.memory.arena_bytes)},
        {"layers", array_of(timing.layers, layer_object)}};
}

}  // namespace

Json board_object(const BoardResult& board) {
    const Measurement& measured = board.measured;
    return {{"name", board.name},
            {"host", board.host.empty() ? Json() : Json(board.host)},
            {"device", board.device},
            {"driver", driver_of(measured.device)},
            {"engine", engine_names.of(measured.engine)},
            {"architecture", measured.architecture.empty() ? Json() : Json(measured.architecture)},
            {"emulated", board.emulated},
            {"passed", or_null(board.passed())},
            {"failures", board.failures()},
            {"warnings", board.warnings},
            {"checks", array_of(board.checks, check_object)},
            {"budget_ms", or_null(board.limits.budget_ms)},
            {"memory_bytes", or_null(measured.memory_bytes)},
            {"process_bytes", or_null(measured.process_bytes)},
            {"file_bytes", measured.model_bytes},
            {"shapes", array_of(measured.shapes, [&](const ShapeResult& result) {
                 Json shape = shape_object(result, measured.engine);
                 shape["budget_ms"] =
                     or_null(board.limits.budget_at(&result - measured.shapes.data()));
                 return shape;
             })}};
}

Json driver_of(const std::optional<DeviceInfo>& device) {
    return device ? Json(device->platform + ' ' + device->driver) : Json();
}

std::string trace_json(const BoardResult& board) {
    Json events = Json::array();
    int track = 0;
    for (const ShapeResult& result : board.measured.shapes) {
        events.push_back({{"name", "thread_name"},
                          {"ph", "M"},
                          {"pid", 1},
                          {"tid", ++track},
                          {"args", {{"name", format_shape(result.shape)}}}});
        for (const LayerTime& layer : result.timing.trace) {
            events.push_back({{"name", layer.name},
                              {"cat", layer.kernel},
                              {"ph", "X"},
                              {"pid", 1},
                              {"tid", track},
                              {"ts", 1000 * layer.start_ms},
                              {"dur", 1000 * layer.ms},
                              {"args", layer_object(layer)}});
        }
    }
    return json_text({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

}  // namespace espalier
