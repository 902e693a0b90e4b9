#include "pipeline/report/run_json.h"

#include "pipeline/report/board_json.h"

namespace espalier {
namespace {

Json pass_time_object(const PassTime& time) {
    return {{"layer", time.layer.empty() ? Json() : Json(time.layer)},
            {"pass", pass_names.of(time.pass)},
            {"kernel", time.kernel},
            {"ms", time.ms},
            {"macs", time.macs}};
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
    const auto given = [](double value) { return value > 0 ? Json(value) : Json(); };
    return {{"budget_ms", given(budget.asked.ms)},
            {"speedup", given(budget.asked.speedup)},
            {"board", budget.board},
            {"layers", targets}};
}

Json drop_object(const Score& drop) {
    return {{"points", drop.value}, {"uncertainty", or_null(drop.margin)}};
}

Json trial_object(const Trial& trial) {
    const auto timed = [&](double TrialSpeed::*figure) {
        return trial.speed ? Json(*trial.speed.*figure) : Json();
    };
    return {{"recipe", trial.description},
            {"drop", trial.drop ? drop_object(*trial.drop) : Json()},
            {"ms", timed(&TrialSpeed::ms)},
            {"p95_ms", timed(&TrialSpeed::p95_ms)},
            {"speedup", timed(&TrialSpeed::speedup)},
            {"work", trial.work},
            {"seconds", trial.seconds}};
}

Json search_object(const SearchReport& search) {
    return {{"max_drop", or_null(search.goal.max_drop)},
            {"speedup", or_null(search.goal.speedup)},
            {"budget_ms", or_null(search.goal.budget_ms)},
            {"minutes", search.goal.minutes},
            {"seconds", search.seconds},
            {"measure", search.measure},
            {"estimated", search.estimated},
            {"drop", drop_object(search.drop)},
            {"samples", search.samples},
            {"search_samples", search.search_samples},
            {"trials", array_of(search.trials, trial_object)},
            {"chosen", search.chosen},
            {"nearest", or_null(search.nearest)},
            {"checks", array_of(search.checks, check_object)},
            {"remarks", search.remarks}};
}

}  // namespace

std::string run_json(const RunReport& report) {
    Json exported = with_uncertain_scores(export_object(report.model, report.exported),
                                          report.scores, report.samples);
    exported["boxes"] = boxes_object(report.fidelity ? report.fidelity->boxes : std::nullopt);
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
    return json_text(
        {{"version", 1},
         {"passed", report.failures.empty()},
         {"failures", report.failures},
         {"warnings", report.warnings},
         {"folder", report.folder.string()},
         {"ranks", report.ranks},
         {"stages", array_of(report.stages, stage_object)},
         {"export", exported},
         {"boards", array_of(report.boards, board_object)},
         {"dense", dense},
         {"source", source},
         {"metric", report.metric != nullptr ? Json(report.metric->key) : Json()},
         {"detector", detector_object(report.detector)},
         {"accuracy_floor", report.accuracy_floor ? check_object(*report.accuracy_floor) : Json()},
         {"budget", report.budget ? budget_object(*report.budget) : Json()},
         {"search", report.search ? search_object(*report.search) : Json()}});
}

}  // namespace espalier
