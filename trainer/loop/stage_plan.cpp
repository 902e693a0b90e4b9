#include "trainer/loop/stage_plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/shapes.h"
#include "trainer/objective.h"
#include "trainer/refit/route.h"
#include "trainer/selection.h"

namespace espalier {
namespace {

void check_batch_of_one(const Graph& graph, const Selection& selection) {
    const Shapes shapes = infer_shapes(graph, native_input_shapes(graph));
    for (const Node& node : graph.nodes) {
        if (node.is<BatchNorm>() && !selection.fixed_norms.contains(node.name) &&
            plane_size(shapes.at(node.inputs[0])) == 1) {
            throw InputError(
                "layer '{}': batch norm needs more than one value a channel\n  use a batch of 2 or "
                "more",
                node.name);
        }
    }
}

void check_something_trains(const Graph& graph, const Selection& selection,
                            const StageSettings& settings) {
    const auto is_reached = [&](const auto& entry) {
        return graph.constants.contains(entry.first);
    };
    if (std::ranges::any_of(selection.trained, is_reached)) return;
    const bool held = !settings.freeze.empty() || !settings.optimizer.multipliers.empty();
    throw InputError("the model has no weights to train\n  {}",
                     held ? "freeze fewer layers, or set lr to 0"
                          : "remove the stages, or add a conv or linear layer");
}

std::int64_t epoch_length(const StageSettings& settings, std::optional<std::int64_t> samples) {
    if (!samples && settings.epochs > 0)
        throw InputError(
            "it counts epochs, so its length depends on the data\n  give the data, or count "
            "iterations");
    if (!samples) return settings.iterations;
    if (settings.batch > *samples) {
        throw InputError(
            "batch is {}, and the data has only {} training samples\n  set batch to {} or less",
            settings.batch, *samples, *samples);
    }
    if (settings.accumulate > *samples / settings.batch) {
        throw InputError(
            "an iteration takes {} batches of {}, and the data has only {} training samples\n"
            "  set accumulate to {} or less",
            settings.accumulate, settings.batch, *samples, *samples / settings.batch);
    }
    return *samples / (settings.batch * settings.accumulate);
}

}  // namespace

Stage plan_stage(const StageSettings& settings, const Graph& graph,
                 std::optional<std::int64_t> samples) {
    Stage stage{settings,
                settings.refit ? refit_iterations(graph) : epoch_length(settings, samples)};
    stage.iterations = settings.refit        ? stage.iterations_per_epoch
                       : settings.epochs > 0 ? settings.epochs * stage.iterations_per_epoch
                                             : settings.iterations;
    if (settings.refit) stage.sampling = plan_sampling(graph, samples, *settings.refit);
    const Selection selection = select_parameters(graph, settings);
    if (settings.trains()) {
        const Graph trained = graph_for_loss(graph, settings.loss);
        check_something_trains(trained, selection, settings);
        if (settings.batch == 1) check_batch_of_one(trained, selection);
    }
    // Removing filters and balancing channels both change what inner tensors mean.
    if (settings.loss == Loss::match && !settings.removes_filters() && !settings.quantizes)
        stage.settings.inner = inner_tensors(graph);
    if (settings.sparsity) stage.pruning = plan_stage_pruning(stage, graph);
    return stage;
}

PruningPlan plan_stage_pruning(const Stage& stage, const Graph& graph,
                               const std::optional<std::vector<LayerTarget>>& chosen) {
    SparsitySettings sparsity = stage.settings.sparsity.value();
    if (sparsity.budget) {
        const std::vector<LayerTarget> free = chosen ? *chosen : deepest_targets(graph, sparsity);
        sparsity.layers.insert(sparsity.layers.end(), free.begin(), free.end());
    }
    // To the forecast, refitting is one step.
    if (stage.settings.refit) sparsity.start_factor = std::nextafter(1.0, 0.0);
    const bool softmax_loss =
        stage.settings.loss == Loss::cross_entropy && graph.outputs.size() == 1;
    return plan_pruning(graph, sparsity, stage.iterations, softmax_loss);
}

}  // namespace espalier
