#include "pipeline/report/json.h"

#include <nlohmann/json.hpp>

namespace espalier {
namespace {

using Json = nlohmann::ordered_json;

/// Names come from users' files, and need not be UTF-8.
std::string text_of(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(convert(item));
    return array;
}

Json with_scores(Json object, const Scores& scores) {
    for (const Metric& metric : all_metrics)
        object[std::string(metric.key)] = or_null(metric.of(scores));
    return object;
}

/// For the scores that a verdict rests on.
Json with_uncertain_scores(const Json& object, const Scores& scores, std::int64_t samples) {
    Json scored = with_scores(object, scores);
    scored["samples"] = samples;
    for (const Metric& metric : all_metrics) {
        const std::optional<Score>& score = scores.*metric.field;
        scored["uncertainty"][std::string(metric.key)] = score ? or_null(score->margin) : Json();
    }
    return scored;
}

Json tensor_object(const Input& tensor) {
    return {{"name", tensor.name}, {"shape", tensor.shape}};
}

Json layer_object(const LayerTime& layer) {
    return {{"name", layer.name},
            {"kernel", layer.kernel},
            {"fused", layer.fused},
            {"tuned", layer.tuned},
            {"ms", layer.ms},
            {"zeros", or_null(layer.zeros)},
            {"gflops", layer.zeros ? Json(layer.gflops()) : Json()},
            {"dense_because", layer.dense_because.empty() ? Json() : Json(layer.dense_because)}};
}

Json sensors_object(const Sensors& sensors) {
    return {{"celsius", or_null(sensors.celsius)},
            {"cpu_mhz", or_null(sensors.cpu_mhz)},
            {"gpu_mhz", or_null(sensors.gpu_mhz)}};
}

Json shape_object(const ShapeResult& result, Engine engine) {
    const Timing& timing = result.timing;
    const Latency& latency = timing.latency;
    const auto if_timed = [&](double value) { return latency.runs > 0 ? Json(value) : Json(); };
    const auto if_ours = [&](auto value) {
        return engine == Engine::opencl ? Json(value) : Json();
    };
    return {{"shape", result.shape},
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
            {"error", engine == Engine::command ? Json() : Json(timing.error)},
            {"allowed_error", engine == Engine::command ? Json() : Json(timing.allowed_error())},
            {"activation_bytes", if_ours(timing.memory.arena_bytes)},
            {"layers", array_of(timing.layers, layer_object)}};
}

Json driver_of(const std::optional<DeviceInfo>& device) {
    return device ? Json(device->platform + ' ' + device->driver) : Json();
}

Json check_object(const Check& check) {
    return {{"name", check.name}, {"passed", check.passed}, {"detail", check.detail}};
}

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

Json fit_object(const Fit& fit) {
    return {{"name", fit.board},
            {"fits", fit.obstacles.empty()},
            {"memory_bytes", fit.memory_bytes},
            {"obstacles", fit.obstacles}};
}

Json profile_object(const Profile& profile) {
    return {{"name", profile.name},
            {"description", profile.description},
            {"processor", profile.processor},
            {"vendor", profile.vendor.empty() ? Json() : Json(profile.vendor)},
            {"tested", profile.tested},
            {"transport", transport_names.of(profile.transport)},
            {"architectures",
             array_of(profile.architectures,
                      [](Architecture value) { return architecture_names.of(value); })},
            {"encodings", array_of(profile.reads.encodings,
                                   [](Encoding value) { return encoding_names.of(value); })},
            {"patterns",
             {{"pay", array_of(profile.patterns.pay, name_of)},
              {"do_not_pay", array_of(profile.patterns.do_not_pay, name_of)}}},
            {"vector_width", profile.vector_width}};
}

Json export_object(const std::filesystem::path& path, const ExportResult& result) {
    return {{"path", path.string()},
            {"bytes", result.bytes},
            {"dense_bytes", result.dense_bytes},
            {"error", result.error}};
}

Json pass_time_object(const PassTime& time) {
    return {{"layer", time.layer.empty() ? Json() : Json(time.layer)},
            {"pass", pass_names.of(time.pass)},
            {"kernel", time.kernel},
            {"ms", time.ms},
            {"macs", time.macs}};
}

Json estimate_object(const StageEstimate& estimate) {
    return {{"seconds", estimate.seconds}, {"memory_bytes", estimate.bytes}};
}

Json trial_object(const PassTrial& trial) {
    const auto ms = [&](ConvMethod method) {
        return trial.ms.contains(method) ? Json(trial.ms.at(method)) : Json();
    };
    return {{"layer", trial.layer},
            {"batch", trial.batch},
            {"pass", conv_pass_names.of(trial.pass)},
            {"fused_ms", ms(ConvMethod::fused)},
            {"library_ms", ms(ConvMethod::library)},
            {"chosen", conv_method_names.of(trial.chosen)}};
}

Json stage_object(const StageReport& stage) {
    return with_scores({{"name", stage.name},
                        {"iterations", stage.iterations},
                        {"sparsity", stage.result.sparsity},
                        {"images_per_second", stage.result.images_per_second},
                        {"nearly_empty_layers", stage.result.nearly_empty_layers},
                        {"profile", array_of(stage.profile, pass_time_object)}},
                       stage.result.scores);
}

Json layer_report_object(const LayerReport& layer) {
    return {{"name", layer.name},   {"shape", layer.shape}, {"dense_shape", layer.dense_shape},
            {"zeros", layer.zeros}, {"bytes", layer.bytes}, {"dense_bytes", layer.dense_bytes}};
}

Json budget_object(const BudgetReport& budget) {
    Json targets = Json::object();
    for (const LayerTarget& own : budget.targets) targets[own.layers] = own.target;
    return {{"budget_ms", budget.ms}, {"board", budget.board}, {"layers", targets}};
}

Json forecast_object(const Stage& stage, const std::optional<Forecast>& forecast) {
    Json object{{"name", stage.settings.name},
                {"iterations", stage.iterations},
                {"reachable", !forecast || forecast->reachable},
                {"layers", Json::array()},
                {"steps", Json::array()}};
    if (!forecast) return object;
    const std::vector<PlannedLayer>& layers = stage.pruning->layers;
    object["layers"] = array_of(layers, [&](const PlannedLayer& layer) {
        return Json{{"name", layer.name},
                    {"weights", layer.weights()},
                    {"pruned", layer.pruned()},
                    {"reason", layer.pruned() ? layer.remark : layer.skip_reason},
                    {"target", or_null(layer.own_target)},
                    {"channels", layer.outputs},
                    {"channels_left", forecast->channels.empty()
                                          ? layer.outputs
                                          : forecast->channels[&layer - layers.data()]}};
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
    Json exported = with_uncertain_scores(export_object(report.model, report.exported),
                                          report.scores, report.samples);
    exported["sparsity"] = report.model_sparsity;
    exported["float"] =
        report.float_scores ? with_scores(Json::object(), *report.float_scores) : Json();
    exported["layers"] = array_of(report.layers, layer_report_object);
    Json dense;
    if (report.dense) {
        dense = with_scores({{"sparsity", or_null(report.dense->sparsity)},
                             {"boards", array_of(report.dense->boards, board_object)}},
                            report.dense->scores);
    }
    Json source;
    if (report.source) {
        source =
            with_scores({{"path", report.source->path.string()}, {"bytes", report.source->bytes}},
                        report.source_scores);
    }
    return text_of(
        {{"version", 1},
         {"passed", report.failures.empty()},
         {"failures", report.failures},
         {"warnings", report.warnings},
         {"folder", report.folder.string()},
         {"stages", array_of(report.stages, stage_object)},
         {"export", exported},
         {"boards", array_of(report.boards, board_object)},
         {"dense", dense},
         {"source", source},
         {"metric", report.metric != nullptr ? Json(report.metric->key) : Json()},
         {"accuracy_floor", report.accuracy_floor ? check_object(*report.accuracy_floor) : Json()},
         {"budget", report.budget ? budget_object(*report.budget) : Json()}});
}

std::string forecast_json(const RunPlan& plan, const std::optional<RunEstimate>& estimate) {
    Json stages = Json::array();
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        stages.push_back(forecast_object(plan.stages[i], plan.forecasts[i]));
        stages.back()["estimate"] = estimate ? estimate_object(estimate->stages[i]) : Json();
    }
    Json whole;
    if (estimate) {
        whole = estimate_object(estimate->whole);
        whole["device"] = estimate->device;
    }
    return text_of({{"stages", stages},
                    {"estimate", whole},
                    {"notes", plan.notes},
                    {"warnings", plan.warnings}});
}

std::string tuning_json(const TuningReport& report) {
    Json gemm;
    if (report.gemm) {
        gemm = {{"gflops_before", report.gemm->gflops_before},
                {"gflops", report.gemm->gflops},
                {"trials", report.gemm->trials}};
    }
    return text_of({{"device", report.device},
                    {"file", report.file.string()},
                    {"gemm", gemm},
                    {"passes", array_of(report.trials, trial_object)}});
}

std::string inspect_json(const Inspection& inspection) {
    return text_of({{"sparsity", inspection.sparsity},
                    {"weights", inspection.total.weights},
                    {"macs", inspection.total.macs},
                    {"bytes", inspection.bytes},
                    {"board", inspection.fit ? fit_object(*inspection.fit) : Json()},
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
    return text_of(with_uncertain_scores(Json::object(), scores, samples));
}

std::string sensitivity_json(const Sensitivity& result) {
    const auto level_object = [&](const Sensitivity::Level& level) {
        return with_scores({{"target", level.target},
                            {"sparsity", level.sparsity},
                            {"score", result.metric->of(level.scores).value()},
                            {"loss", result.loss_at(level)},
                            {"gain_ms", level.gain_ms}},
                           level.scores);
    };
    const auto one_layer = [&](const Sensitivity::Layer& layer) {
        return Json{{"name", layer.name},
                    {"weights", layer.weights},
                    {"levels", array_of(layer.levels, level_object)}};
    };
    return text_of({{"metric", result.metric->key},
                    {"pattern", name_of(result.pattern)},
                    {"samples", result.samples},
                    {"board", result.board},
                    {"shape", result.shape},
                    {"score", result.score},
                    {"ms", result.ms},
                    {"layers", array_of(result.layers, one_layer)}});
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

std::string pack_json(const std::filesystem::path& path, const Pack& pack, std::uint64_t bytes) {
    return text_of({{"path", path.string()},
                    {"bytes", bytes},
                    {"shapes", array_of(pack.tests,
                                        [](const TestCase& test) { return test.inputs[0].shape; })},
                    {"tuned_kernels", pack.tuning.size()}});
}

std::string selftest_json(std::string_view board, const Selftest& selftest) {
    Json sizes;
    if (const auto& times = selftest.sizes)
        sizes = {{"small_ms", times->small_ms},
                 {"large_ms", times->large_ms},
                 {"small_again_ms", times->small_again_ms}};
    return text_of({{"name", board},
                    {"device", selftest.device ? Json(selftest.device->name) : Json()},
                    {"driver", driver_of(selftest.device)},
                    {"passed", selftest.failures().empty()},
                    {"failures", selftest.failures()},
                    {"cases", array_of(selftest.cases,
                                       [](const SelftestResult& result) {
                                           return Json{{"name", result.name},
                                                       {"op", result.op},
                                                       {"shape", result.shape},
                                                       {"kernels", result.kernels},
                                                       {"passed", result.failure.empty()}};
                                       })},
                    {"sizes", sizes}});
}

std::string boards_json(const std::vector<Profile>& profiles) {
    return text_of({{"boards", array_of(profiles, profile_object)}});
}

std::string error_json(std::string_view message, int status) {
    return text_of({{"passed", false}, {"status", status}, {"error", message}});
}

}  // namespace espalier
