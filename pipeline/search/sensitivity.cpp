#include "pipeline/search/sensitivity.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "graph/quantization.h"
#include "pipeline/model/score_command.h"
#include "pipeline/report/score_text.h"
#include "sparsity/layers.h"
#include "trainer/score/evaluate.h"

namespace espalier {
namespace {

/// Every layer is tried: which to leave out is one of the things to learn.
SparsitySettings settings_for(const Config& config, const SensitivityOptions& options) {
    const auto pruning = config.first_pruning_stage();
    SparsitySettings settings = pruning ? *config.stages[*pruning].sparsity : SparsitySettings{};
    settings.pattern = options.pattern.value_or(settings.pattern);
    settings.include = {"*"};
    settings.exclude.clear();
    settings.vector_width = options.board.profile.vector_width;
    return settings;
}

std::vector<double> targets_for(const Pattern& pattern, std::vector<double> asked) {
    if (pattern.kind == Pattern::n_of_m) {
        if (asked.empty()) return {pattern.fixed_sparsity()};
        throw InputError("pattern {} always gives {:.3g}\n  leave out --sparsity", name_of(pattern),
                         pattern.fixed_sparsity());
    }
    std::ranges::sort(asked);
    asked.erase(std::unique(asked.begin(), asked.end()), asked.end());
    if (!asked.empty()) return asked;
    return pattern == Pattern::filters ? std::vector{0.25, 0.5, 0.75}
                                       : std::vector{0.5, 0.7, 0.8, 0.9, 0.95};
}

double sparsity_of(const Tensor& pruned, const Tensor& whole, const Pattern& pattern) {
    if (pattern == Pattern::filters)
        return 1 - static_cast<double>(pruned.shape[0]) / static_cast<double>(whole.shape[0]);
    return static_cast<double>(count_zeros(pruned)) / static_cast<double>(pruned.values.size());
}

void mention_untried(const Trials& trials, Observer& observer) {
    std::vector<std::string> names;
    for (const Node& node : trials.graph().nodes) {
        if (has_learnt_weights(trials.graph(), node) &&
            std::ranges::count(trials.deepest(), node.name, &LayerTarget::layers) == 0)
            names.push_back(node.name);
    }
    if (names.empty()) return;
    observer.note(fmt::format("pattern {} cannot prune these by themselves: {}",
                              name_of(trials.pattern()), list_briefly(names)));
}

}  // namespace

Sensitivity measure_sensitivity(const EvaluationPlan& plan, const Config& config,
                                const SensitivityOptions& options, Engine& engine,
                                CommandObserver& observer) {
    const Graph graph = without_quantization(plan.graph);
    const Masks masks = masks_from_zeros(graph);
    const Trials trials(graph, masks, settings_for(config, options));
    if (trials.deepest().empty())
        throw InputError("no layer can be pruned with pattern {}\n  choose another with --pattern",
                         name_of(trials.pattern()));
    const std::vector<double> targets = targets_for(trials.pattern(), options.sparsities);
    mention_untried(trials, observer);
    const auto data = plan.test ? std::optional(plan.test->drawn(options.samples)) : std::nullopt;
    const auto score = [&](const Graph& model, std::string_view name) {
        Assessment found =
            data ? assess(engine, model, *data, plan.followed(), observer) : Assessment{};
        if (config.score) found.scores.command = score_by_command(config, model, name, observer);
        return found;
    };
    const Assessment unpruned = score(graph, "the model as loaded");
    const Metric* metric = leading_metric(unpruned.scores);
    if (*metric == decisions_metric && !unpruned.fidelity->decisions_lead())
        metric = &agreement_metric;
    if (*metric == agreement_metric && unpruned.fidelity->has_too_few_boxes()) {
        observer.warn(fmt::format("{}, so the table goes by agreement\n  {}",
                                  too_few_boxes_text(*unpruned.fidelity->boxes),
                                  more_boxes_advice));
    }

    const TrialTimer timer(config, graph, options.board, &engine, observer);
    observer.note(fmt::format("timing the layers on board '{}'", options.board.profile.name));
    const LayerTimes times(trials, targets, timer);
    Sensitivity result{metric,
                       trials.pattern(),
                       data ? data->size() : 0,
                       options.board.profile.name,
                       timer.inputs()[0],
                       metric->of(unpruned.scores).value(),
                       times.dense_ms()};
    for (const LayerTarget& deepest : trials.deepest()) {
        const std::string& name = deepest.layers;
        observer.note(fmt::format("scoring {} ({} of {})", name, result.layers.size() + 1,
                                  trials.deepest().size()));
        const Tensor& whole = layer_weight(graph, name);
        Sensitivity::Layer& layer =
            result.layers.emplace_back(Sensitivity::Layer{name, std::ssize(whole.values)});
        for (const double target : targets) {
            const Graph pruned = trials.pruned({{name, std::min(target, deepest.target)}});
            layer.levels.push_back(
                {target, sparsity_of(layer_weight(pruned, name), whole, trials.pattern()),
                 score(pruned, fmt::format("the model with {} pruned", name)).scores,
                 times.gain_ms(pruned)});
        }
    }
    return result;
}

}  // namespace espalier
