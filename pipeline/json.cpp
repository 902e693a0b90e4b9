#include "pipeline/json.h"

#include <nlohmann/json.hpp>

namespace espalier {
namespace {

using Json = nlohmann::ordered_json;

/// Names come from users' files, and need not be UTF-8.
std::string text_of(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json or_null(const std::optional<double>& value) {
    return value ? Json(*value) : Json();
}

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(convert(item));
    return array;
}

Json with_scores(Json object, const Scores& scores) {
    object["accuracy"] = or_null(scores.accuracy);
    object["mean_iou"] = or_null(scores.mean_iou);
    object["rmse"] = or_null(scores.rmse);
    object["agreement"] = or_null(scores.agreement);
    return object;
}

Json tensor_object(const Input& tensor) {
    return {{"name", tensor.name}, {"shape", tensor.shape}};
}

Json layer_object(const LayerTime& layer) {
    return {{"name", layer.name},
            {"kernel", layer.kernel},
            {"fused", layer.fused},
            {"ms", layer.ms},
            {"zeros", or_null(layer.zeros)},
            {"gflops", layer.zeros ? Json(layer.gflops()) : Json()},
            {"dense_because", layer.dense_because.empty() ? Json() : Json(layer.dense_because)}};
}

Json shape_object(const ShapeResult& result) {
    const Timing& timing = result.timing;
    return {{"shape", result.shape},
            {"first_ms", timing.first_ms},
            {"p50_ms", timing.p50_ms},
            {"p95_ms", timing.p95_ms},
            {"p99_ms", timing.p99_ms},
            {"max_ms", timing.max_ms},
            {"runs", timing.runs},
            {"error", result.error},
            {"activation_bytes", timing.memory.arena_bytes},
            {"layers", array_of(timing.layers, layer_object)}};
}

Json board_object(const BoardResult& board) {
    return {{"name", board.name},
            {"device", board.device},
            {"emulated", board.emulated},
            {"passed", board.failures.empty()},
            {"failures", board.failures},
            {"budget_ms", or_null(board.budget_ms)},
            {"shapes", array_of(board.shapes, shape_object)}};
}

Json export_object(const std::filesystem::path& path, const ExportResult& result) {
    return {{"path", path.string()},
            {"bytes", result.bytes},
            {"dense_bytes", result.dense_bytes},
            {"error", result.error}};
}

Json stage_object(const StageReport& stage) {
    return with_scores({{"name", stage.name},
                        {"iterations", stage.iterations},
                        {"sparsity", stage.result.sparsity},
                        {"images_per_second", stage.result.images_per_second},
                        {"nearly_empty_layers", stage.result.nearly_empty_layers}},
                       stage.result.scores);
}

Json forecast_object(const Stage& stage, const std::optional<Forecast>& forecast) {
    Json object{{"name", stage.settings.name},
                {"iterations", stage.iterations},
                {"reachable", !forecast || forecast->reachable},
                {"layers", Json::array()},
                {"steps", Json::array()}};
    if (!forecast) return object;
    object["layers"] = array_of(stage.pruning->layers, [](const PlannedLayer& layer) {
        return Json{{"name", layer.name},
                    {"weights", layer.weights()},
                    {"pruned", layer.pruned()},
                    {"reason", layer.skip_reason}};
    });
    object["steps"] = array_of(forecast->steps, [](const PruningStep& step) {
        return Json{
            {"iteration", step.iteration}, {"factor", step.factor}, {"sparsity", step.sparsity}};
    });
    if (!forecast->reachable) object["explanation"] = forecast->explanation;
    return object;
}

}  // namespace

std::string run_json(const RunReport& report) {
    Json exported = with_scores(export_object(report.model, report.exported), report.scores);
    exported["sparsity"] = report.model_sparsity;
    Json dense;
    if (report.dense) {
        dense = with_scores({{"sparsity", or_null(report.dense->sparsity)},
                             {"boards", array_of(report.dense->boards, board_object)}},
                            report.dense->scores);
    }
    return text_of({{"version", 1},
                    {"passed", report.failures.empty()},
                    {"failures", report.failures},
                    {"folder", report.folder.string()},
                    {"stages", array_of(report.stages, stage_object)},
                    {"export", exported},
                    {"boards", array_of(report.boards, board_object)},
                    {"dense", dense}});
}

std::string forecast_json(const RunPlan& plan) {
    Json stages = Json::array();
    for (std::size_t i = 0; i < plan.stages.size(); ++i)
        stages.push_back(forecast_object(plan.stages[i], plan.forecasts[i]));
    return text_of({{"stages", stages}, {"notes", plan.notes}});
}

std::string inspect_json(const Inspection& inspection) {
    return text_of({{"sparsity", inspection.sparsity},
                    {"weights", inspection.total.weights},
                    {"macs", inspection.total.macs},
                    {"bytes", inspection.bytes},
                    {"inputs", array_of(inspection.inputs, tensor_object)},
                    {"outputs", array_of(inspection.outputs, tensor_object)},
                    {"layers", array_of(inspection.layers, [](const LayerSummary& layer) {
                         return Json{{"name", layer.name},    {"op", layer.op},
                                     {"shape", layer.output}, {"weights", layer.weights},
                                     {"zeros", layer.zeros},  {"macs", layer.macs}};
                     })}});
}

std::string export_json(const std::filesystem::path& path, const ExportResult& result) {
    return text_of(export_object(path, result));
}

std::string caffe_export_json(const std::filesystem::path& path, const CaffeExport& plan,
                              std::uint64_t bytes) {
    return text_of({{"path", path.string()},
                    {"bytes", bytes},
                    {"dense_bytes", bytes},
                    {"error", nullptr},
                    {"model", plan.model.path.string()},
                    {"source", plan.source.string()}});
}

std::string infer_json(const std::vector<std::string>& names, const std::vector<std::string>& paths,
                       const std::vector<Shape>& shapes) {
    Json outputs = Json::array();
    for (std::size_t i = 0; i < names.size(); ++i)
        outputs.push_back({{"name", names[i]}, {"path", paths[i]}, {"shape", shapes[i]}});
    return text_of({{"outputs", outputs}});
}

std::string eval_json(const Scores& scores, std::int64_t samples) {
    return text_of(with_scores({{"samples", samples}}, scores));
}

std::string convert_json(const std::filesystem::path& path, const std::vector<std::string>& notes) {
    return text_of({{"path", path.string()}, {"notes", notes}});
}

std::string time_json(const BoardResult& board) {
    return text_of(board_object(board));
}

std::string trace_json(const BoardResult& board) {
    Json events = Json::array();
    int track = 0;
    for (const ShapeResult& result : board.shapes) {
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
    return text_of({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

std::string devices_json(const std::vector<DeviceInfo>& devices, int chosen) {
    return text_of({{"devices", array_of(devices, [&](const DeviceInfo& device) {
                         return Json{{"index", device.index},
                                     {"name", device.name},
                                     {"platform", device.platform},
                                     {"driver", device.driver},
                                     {"type", device_type_names.of(device.type)},
                                     {"compute_units", device.compute_units},
                                     {"memory_bytes", device.memory_bytes},
                                     {"kernels", kernel_shape_names.of(device.shape)},
                                     {"vector_width", device.vector_width},
                                     {"default", device.index == chosen}};
                     })}});
}

std::string error_json(std::string_view message, int status) {
    return text_of({{"passed", false}, {"status", status}, {"error", message}});
}

}  // namespace espalier
