#include "pipeline/run_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "formats/onnx.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "pipeline/model_file.h"
#include "trainer/evaluate.h"

namespace espalier {
namespace {

void fix_input_shape(Graph& graph, Shape sample) {
    sample.insert(sample.begin(), 1);
    infer_shapes(graph, {sample});
    graph.inputs[0].shape = sample;
}

Graph starting_graph(const Config& config) {
    if (config.network) return *config.network;
    Graph graph = load_model(*config.model->from);
    remove_unused(graph);
    if (config.model->input) fix_input_shape(graph, *config.model->input);
    return graph;
}

/// Weights that do not train go on expecting the normalisation that they record.
void record_normalization(RunPlan& plan) {
    const Config& config = plan.config;
    const auto warning =
        at_place(config.places.model, [&] { return normalization_warning(plan.graph, config); });
    if (warning) plan.warnings.push_back(*warning);
    const auto trains = [](const StageSettings& stage) { return stage.optimizer.lr > 0; };
    if (warning && std::ranges::none_of(config.stages, trains)) return;
    for (const auto& [key, value] : normalization_metadata(config.data->normalization))
        plan.graph.metadata[key] = value;
}

void plan_stages(RunPlan& plan) {
    Masks masks = plan.masks;
    for (std::size_t i = 0; i < plan.config.stages.size(); ++i) {
        const StageSettings& settings = plan.config.stages[i];
        const Stage& stage = plan.stages.emplace_back(
            at_place(fmt::format("{}: stage '{}'", plan.config.places.stages[i], settings.name),
                     [&] { return plan_stage(settings, plan.graph, plan.train->size()); }));
        std::optional<Forecast>& expected = plan.forecasts.emplace_back();
        if (!stage.pruning) continue;
        expected = forecast(*stage.pruning, masks, stage.epoch_length_if_used());
        masks = std::move(expected->masks_after);
    }
}

}  // namespace

Dataset load_data_for(const Graph& graph, const Config& config, Split split) {
    if (!config.data)
        throw InputError("{}: there is no `data` section\n  add one, with `format` and `path`",
                         config.places.file);
    return at_place(config.places.data, [&] {
        Dataset data =
            load_dataset(*config.data, split,
                         graph.inputs.at(0).shape.size() == 3 ? TwoAxes::channels_and_length
                                                              : TwoAxes::height_and_width);
        check_classifier(graph, data);
        return data;
    });
}

std::optional<std::string> normalization_warning(const Graph& graph, const Config& config) {
    const std::optional<Normalization> recorded = normalization_from_metadata(graph.metadata);
    if (!recorded || *recorded == config.data->normalization) return std::nullopt;
    return fmt::format(
        "{}: the data is not normalised as it was when the model was trained\n"
        "  the model records scale {}, channels {}, mean [{}] and std [{}]",
        config.places.data, recorded->scale, channel_order_names.of(recorded->channels),
        fmt::join(recorded->mean, ", "), fmt::join(recorded->std, ", "));
}

RunPlan plan_run(Config config_to_run) {
    RunPlan plan{std::move(config_to_run)};
    const Config& config = plan.config;
    if (!config.model) {
        throw InputError(
            "{}: there is no `model` section\n  add one, with `input` and `layers`, or with `from`",
            config.places.file);
    }
    plan.graph = at_place(config.places.model, [&] { return starting_graph(config); });
    if (config.model->from && config.model->keep_zeros) plan.masks = masks_from_zeros(plan.graph);

    if (config.data) {
        if (!config.stages.empty()) plan.train = load_data_for(plan.graph, config, Split::train);
        plan.test = load_data_for(plan.graph, config, Split::test);
        fix_input_shape(plan.graph, plan.test->sample_shape());
        record_normalization(plan);
    }
    // A model that is past the file format's limits is refused now, and not at its first
    // checkpoint.
    at_place(config.places.model, [&] { serialize_onnx(plan.graph); });
    plan_stages(plan);

    plan.timing = {config.timing.shapes, config.timing.runs, config.timing.budget_ms};
    if (!config.boards.empty())
        at_place(config.places.timing, [&] { shapes_to_time(plan.graph, plan.timing); });
    return plan;
}

std::string about_pruning(const RunPlan& plan, std::size_t stage, std::string_view explanation) {
    return fmt::format("{}: stage '{}' {}", plan.config.places.sparsity[stage],
                       plan.stages[stage].settings.name, explanation);
}

std::vector<std::string> check_targets(const RunPlan& plan) {
    std::vector<std::string> warnings;
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const std::optional<Forecast>& expected = plan.forecasts[i];
        if (!expected || expected->reachable) continue;
        warnings.push_back(about_pruning(plan, i, expected->explanation));
        if (plan.stages[i].pruning->settings.preset != Preset::jacinto)
            throw InputError("{}", warnings.back());
    }
    return warnings;
}

}  // namespace espalier
