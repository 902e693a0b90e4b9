// The names of the fields below are the format. One that is added must be optional.
#include "boards/runner/report.h"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/hash.h"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
    static void to_json(json& stored, const std::optional<Value>& value) {
        stored = value ? json(*value) : json();
    }
    static void from_json(const json& stored, std::optional<Value>& value) {
        value = stored.is_null() ? std::nullopt : std::optional(stored.get<Value>());
    }
};

namespace espalier {

#define STORED_BY_NAME(Enum, names)                                                         \
    void to_json(nlohmann::json& stored, Enum value) {                                      \
        stored = (names).of(value);                                                         \
    }                                                                                       \
    void from_json(const nlohmann::json& stored, std::add_lvalue_reference_t<Enum> value) { \
        value = (names).parse(stored.get<std::string>());                                   \
    }
#define READ_FIELD(field) read_field(nlohmann_json_j, #field, nlohmann_json_t.field);
#define STORED(Type, ...)                                                        \
    void to_json(nlohmann::json& nlohmann_json_j, const Type& nlohmann_json_t) { \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)) \
    }                                                                            \
    void from_json(const nlohmann::json& nlohmann_json_j,                        \
                   std::add_lvalue_reference_t<Type> nlohmann_json_t) {          \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(READ_FIELD, __VA_ARGS__))       \
    }

/// Only an optional field may be missing: a missing `error` must not read as 0.
template <class Field>
void read_field(const nlohmann::json& stored, const char* name, Field& field) {
    if (stored.contains(name) || !requires { field.has_value(); }) stored.at(name).get_to(field);
}

STORED_BY_NAME(EngineKind, engine_names)
STORED_BY_NAME(DeviceType, device_type_names)
STORED_BY_NAME(KernelShape, kernel_shape_names)
STORED(DeviceInfo, index, name, platform, driver, type, compute_units, memory_bytes,
       max_buffer_bytes, local_bytes, max_work_group, shape, vector_width)
STORED(Sensors, celsius, cpu_mhz, gpu_mhz)
STORED(LayerTime, name, kernel, ms, start_ms, zeros, macs, dense_because, fused, tuned,
       floats_because)
STORED(ActivationMemory, arena_bytes, live_bytes)
STORED(Latency, runs, p50_ms, p95_ms, p99_ms, max_ms, drift, drifted)
STORED(Timing, first_ms, compile_ms, latency, layers, trace, memory, error, error_layer, tolerance)
STORED(ShapeResult, shape, timing, before, after)
STORED(Tile, rows, vectors)
STORED(WorkGroup, pixels, slices)
STORED(ConvSchedule, kernel, tile, work_group)

/// The schedule's fields lie beside the others, and those that are not set are left out.
void to_json(nlohmann::json& stored, const TunedKernel& tuned) {
    stored = {{"device", tuned.device}, {"layer", tuned.layer}, {"input", tuned.input}};
    if (!tuned.driver.empty()) stored["driver"] = tuned.driver;
    stored.merge_patch(tuned.schedule);
}

void from_json(const nlohmann::json& stored, TunedKernel& tuned) {
    tuned = {stored.at("device").get<std::string>(), stored.at("layer").get<std::string>(),
             stored.at("input").get<Shape>(), stored.get<ConvSchedule>(),
             stored.value("driver", "")};
}

STORED(Measurement, engine, device, no_device_because, architecture, model, model_bytes,
       skips_zeros, shapes, memory_bytes, process_bytes, tuning)
STORED(SelftestResult, name, op, shape, kernels, failure, crash)
STORED(SizeOrder, small_ms, large_ms, small_again_ms)
STORED(Selftest, device, cases, sizes)
STORED(Failure, status, message)
STORED(RunnerReport, measurement, selftest, devices, tuning, failure, dense)

namespace {

constexpr int report_version = 1;
constexpr std::string_view marker = "\"espalier_report\"";

/// JSON has no infinity.
constexpr double infinite_error = std::numeric_limits<double>::max();

/// A serial line may change a digit. This ends a report, and covers all of it that comes before.
std::string ending_for(std::string_view text) {
    return fmt::format(R"(,"checksum":"{:016x}"}})", hash_bytes(text));
}

void restore_measurement(Measurement& measurement) {
    const bool timed = has_kernels(measurement.engine);
    bool whole = !measurement.shapes.empty() && measurement.engine != EngineKind::command &&
                 measurement.device.has_value() == timed;
    for (ShapeResult& result : measurement.shapes) {
        const Latency& latency = result.timing.latency;
        whole = whole && result.timing.error >= 0 &&
                (timed ? latency.runs > 0 && latency.p50_ms > 0 && latency.p95_ms >= latency.p50_ms
                       : latency.runs == 0);
        if (result.timing.error == infinite_error) result.timing.error = INFINITY;
    }
    if (!whole) throw InputError("the report's figures contradict each other\n  capture it again");
}

}  // namespace

std::string format_report(const RunnerReport& report) {
    RunnerReport finite = report;
    for (auto* part : {&finite.measurement, &finite.dense}) {
        if (!*part) continue;
        for (ShapeResult& result : (*part)->shapes)
            result.timing.error = std::min(infinite_error, result.timing.error);
    }
    // Keys are sorted, so the marker comes first. It is all ASCII, for a serial line.
    const nlohmann::json document{
        {"espalier_report", report_version}, {"release", ESPALIER_VERSION}, {"result", finite}};
    std::string text = document.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    text.pop_back();
    return text + ending_for(text) + '\n';
}

bool ends_unfinished(std::string_view text) {
    const std::size_t started = text.rfind(started_line);
    return started != std::string_view::npos &&
           text.find(marker, started) == std::string_view::npos;
}

std::optional<RunnerReport> find_report(std::string_view text) try {
    const std::size_t found = text.rfind(marker);
    const std::size_t start = text.rfind('{', found);
    if (found == std::string_view::npos || start == std::string_view::npos) return std::nullopt;
    // A terminal's log may have broken the line anywhere.
    std::string joined(text.substr(start));
    std::erase_if(joined, [](char byte) { return byte == '\r' || byte == '\n'; });
    nlohmann::json document;
    std::istringstream stream(joined);
    stream >> document;
    if (const int version = document.at("espalier_report"); version != report_version) {
        throw InputError(
            "the report has version {}, and this release reads version {}\n  use the runner of "
            "this release",
            version, report_version);
    }
    const std::size_t end = std::min(joined.size(), joined.find(R"(,"checksum":)"));
    if (!std::string_view(joined).substr(end).starts_with(ending_for(joined.substr(0, end))))
        throw InputError(
            "the report was altered: its checksum is wrong\n  capture it again, and keep it as it "
            "was printed");
    RunnerReport report = document.at("result");
    if (report.measurement) restore_measurement(*report.measurement);
    if (report.dense) restore_measurement(*report.dense);
    return report;
} catch (const nlohmann::json::exception& error) {
    const std::string_view detail = error.what();
    throw InputError("the report is cut short or damaged\n  capture it again; JSON says:{}",
                     detail.substr(detail.find(']') + 1, 200));
}

}  // namespace espalier
