#include "trainer/loop/stage_start.h"

#include <algorithm>
#include <utility>

#include "trainer/loop/find_rate.h"

namespace espalier {
namespace {

constexpr const char* stopped_between = "interrupted between two stages, and saved";

void keep_unpruned_if_needed(const TrainingJob& job, const Stage& stage, TrainingState& state) {
    const auto needs_it = [](const Stage& any) { return any.settings.needs_unpruned(); };
    const bool from_now = stage.pruning || stage.settings.has_teacher() || stage.settings.quantizes;
    if (!state.unpruned &&
        (job.test.target_kind() == TargetKind::none ||
         (from_now && (job.keeps_unpruned || std::ranges::any_of(job.stages, needs_it)))))
        state.unpruned = state.graph;
}

/// Where filters have been removed, the teacher's tensors have other channels.
void keep_comparable_inner(const Dataset& data, const TrainingState& state,
                           StageSettings& settings) {
    if (settings.inner.empty()) return;
    const Shapes own = infer_shapes(state.graph, data.input_shapes(1));
    const Shapes taught = infer_shapes(*state.unpruned, data.input_shapes(1));
    std::erase_if(settings.inner, [&](const std::string& name) {
        return !own.contains(name) || !taught.contains(name) || own.at(name) != taught.at(name);
    });
}

void make_int8(const TrainingJob& job, TrainingState& state) {
    Graph int8 = job.quantize(state.graph);
    Masks masks;
    for (const Node& node : int8.nodes) {
        const auto before = std::ranges::find(state.graph.nodes, node.name, &Node::name);
        if (has_weights(node) && before != state.graph.nodes.end() && has_weights(*before) &&
            state.masks.contains(weight_name(*before)))
            masks[weight_name(node)] = state.masks.at(weight_name(*before));
    }
    state.masks = std::move(masks);
    state.before_int8 = std::exchange(state.graph, std::move(int8));
}

}  // namespace

void prepare_state(const TrainingJob& job, TrainingState& state) try {
    const Stage& stage = job.stages[state.results.size()];
    keep_unpruned_if_needed(job, stage, state);
    if (stage.settings.quantizes && !state.before_int8) make_int8(job, state);
    if (stage.settings.has_budget() && !state.chosen_targets)
        state.chosen_targets = job.choose_targets(state);
} catch (const Interrupted&) {
    throw Interrupted(stopped_between);
}

Stage current_stage(const TrainingJob& job, TrainingState& state, Random random,
                    Observer& observer) try {
    Stage stage = job.stages[state.results.size()];
    StageSettings& settings = stage.settings;
    keep_comparable_inner(job.train, state, settings);
    if (stage.pruning) stage.pruning = plan_stage_pruning(stage, state.graph, state.chosen_targets);
    if (settings.optimizer.finds_rate && !state.progress.rate) {
        state.progress.rate = find_rate(job, stage, state, random, observer);
        observer.note(
            fmt::format("{}: lr auto chose {:.2g}", settings.name, state.progress.rate->lr));
    }
    if (const auto& rate = state.progress.rate) {
        settings.optimizer.lr = rate->lr;
        settings.rate_scales = rate->scales;
    }
    return stage;
} catch (const Interrupted&) {
    throw Interrupted(stopped_between);
}

}  // namespace espalier
