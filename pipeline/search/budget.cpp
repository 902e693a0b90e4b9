#include "pipeline/search/budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "pipeline/report/figures.h"
#include "pipeline/report/recipe.h"
#include "sparsity/allocation.h"
#include "sparsity/layers.h"
#include "trainer/score/distortion.h"

namespace espalier {
namespace {

using Targets = std::vector<LayerTarget>;

/// The share of the budget that p95 is aimed at. The rest is for the next timing to differ by.
constexpr double aim = 0.925;

/// Timings whose median stands for a model's p95.
constexpr int timings = 3;

double budget_of(const TrialTimer& timer) {
    return timer.target().profile.limits.budget_at(0).value();
}

double steady_p95(const TrialTimer& timer, Graph graph) {
    Candidate model = timer.prepare(std::move(graph));
    std::vector<double> ms(timings);
    std::ranges::generate(ms, [&] { return timer.time(model).latency.p95_ms; });
    return percentile(ms, 50);
}

void warn_if_unsteady(const TrialTimer& timer, Graph graph, double p95_ms, Observer& observer) {
    constexpr double most_p95_over_p50 = 1.5;
    Candidate model = timer.prepare(std::move(graph));
    const double p50_ms = timer.time(model).latency.p50_ms;
    if (p95_ms <= most_p95_over_p50 * p50_ms) return;
    observer.warn(fmt::format(
        "board '{}' is unsteady: p50 is only {} ms, so the budget may prune more than it needs to\n"
        "  stop what else runs there, or raise timing.runs",
        timer.target().profile.name, format_ms(p50_ms)));
}

/// Closer together where a layer's time and its loss change fastest.
std::vector<double> targets_to_try(const Pattern& pattern) {
    if (pattern == Pattern::filters)
        return {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, deepest_budget_target};
    return {0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, deepest_budget_target};
}

/// What each layer could gain and would lose, and the best way to any gain.
class Tradeoffs {
public:
    Tradeoffs(const Trials& trials, const LayerTimes& times, const Distortion& distortion,
              Observer& observer)
        : layers_(trials.deepest()) {
        constexpr double finest_target = 0.01;
        for (const LayerTarget& layer : layers_) {
            std::vector<LayerOption> options(1);
            for (const double wanted : targets_to_try(trials.pattern())) {
                const double target = std::min(wanted, layer.target);
                if (target == options.back().target) break;
                observer.throw_if_stopped();
                const Graph pruned = trials.pruned({{layer.layers, target}});
                // Training repairs the damage with the weights that are left. Distortion alone
                // levels off once a layer is ruined, which makes the deepest targets look cheap.
                const double loss = distortion.of(pruned) / (1 - target);
                options.push_back(
                    {target, times.gain_ms(pruned), std::max(loss, options.back().loss)});
            }
            most_gain_ms_ += options.back().gain_ms;
            options_.push_back(
                trials.pattern() == Pattern::filters ? options : filled_in(options, finest_target));
        }
    }

    double most_gain_ms() const { return most_gain_ms_; }

    struct Choice {
        Targets targets;
        double gain_ms = 0;
    };

    Choice best_for(double gain_ms) const {
        Choice choice;
        const std::vector<LayerOption> chosen = least_loss(options_, gain_ms);
        for (std::size_t i = 0; i < chosen.size(); ++i) {
            if (chosen[i].target > 0)
                choice.targets.push_back({layers_[i].layers, chosen[i].target});
            choice.gain_ms += chosen[i].gain_ms;
        }
        return choice;
    }

private:
    Targets layers_;
    std::vector<std::vector<LayerOption>> options_;
    double most_gain_ms_ = 0;
};

/// The layers' gains say which to prune, but not how far: they leave out the host's share and the
/// spread up to p95. So whole models are timed. Each timing says what gain would just meet the aim,
/// and the median of those answers is proof against a few disturbed ones.
Targets search(const Trials& trials, const Tradeoffs& tradeoffs, const TrialTimer& timer,
               double dense_ms) {
    constexpr int estimates = 9;
    constexpr int most_retreats = 12;
    const double most = tradeoffs.most_gain_ms();
    const double deepest_ms = steady_p95(timer, trials.pruned(trials.deepest()));
    if (most <= 0 || deepest_ms >= budget_of(timer)) return trials.deepest();
    // Where little can be gained, a full margin would take the deepest pruning of every layer.
    const double wanted_ms =
        std::max(aim * budget_of(timer), std::midpoint(deepest_ms, budget_of(timer)));
    const double gain_a_ms = most / (dense_ms - deepest_ms);

    double gain = (dense_ms - wanted_ms) * gain_a_ms;
    std::vector<double> answers;
    for (int i = 0; i < estimates; ++i) {
        const Tradeoffs::Choice choice = tradeoffs.best_for(gain);
        Candidate model = timer.prepare(trials.pruned(choice.targets));
        answers.push_back(choice.gain_ms +
                          (timer.time(model).latency.p95_ms - wanted_ms) * gain_a_ms);
        // The first answers come from far off, where the line between the ends is least true.
        gain = std::clamp(percentile({answers.begin() + i / 3, answers.end()}, 50), 0.0, most);
    }
    for (int i = 0; i < most_retreats; ++i) {
        const Tradeoffs::Choice choice = tradeoffs.best_for(gain);
        if (steady_p95(timer, trials.pruned(choice.targets)) <= budget_of(timer))
            return choice.targets;
        if (gain == most) break;
        gain = std::min(std::max(gain, choice.gain_ms) + most * (i + 1) / 100, most);
    }
    return trials.deepest();
}

/// Filters go in coarse steps, so for them it gives what a target comes to.
std::string describe(const Trials& trials, const Targets& targets) {
    if (trials.pattern() != Pattern::filters || targets.empty()) return describe_targets(targets);
    const Graph pruned = trials.pruned(targets);
    std::vector<std::string> parts;
    for (const LayerTarget& own : targets) {
        parts.push_back(fmt::format("{} {} to {}", own.layers,
                                    layer_weight(trials.graph(), own.layers).shape[0],
                                    layer_weight(pruned, own.layers).shape[0]));
    }
    return list_briefly(parts);
}

}  // namespace

std::optional<std::string> why_budget_cannot_be_met(const Trials& trials, const TrialTimer& timer) {
    Candidate model = timer.prepare(trials.pruned(trials.deepest()));
    double best_ms = std::numeric_limits<double>::infinity();
    for (int i = 0; i < timings && best_ms > budget_of(timer); ++i)
        best_ms = std::min(best_ms, timer.time(model).latency.p95_ms);
    if (best_ms <= budget_of(timer)) return std::nullopt;
    return fmt::format(
        "cannot meet {} ms at {} on board '{}'\n  the best possible p95 is {} ms, with {}\n"
        "  raise budget_ms, include more layers{}",
        budget_of(timer), format_shape(timer.inputs()[0]), timer.target().profile.name,
        format_ms(best_ms), describe(trials, trials.deepest()),
        trials.pattern() == Pattern::filters ? " or lower round_to" : " or use pattern: filters");
}

std::vector<LayerTarget> choose_targets(const Trials& trials, const TrialTimer& timer,
                                        Engine& engine, const Dataset& data, Observer& observer) {
    const double dense_ms = steady_p95(timer, trials.graph());
    observer.note(fmt::format("p95 at {} on board '{}' is {} ms, and the budget is {}",
                              format_shape(timer.inputs()[0]), timer.target().profile.name,
                              format_ms(dense_ms), budget_of(timer)));
    Targets targets;
    if (dense_ms > budget_of(timer)) {
        warn_if_unsteady(timer, trials.graph(), dense_ms, observer);
        observer.note("timing each layer at several targets");
        const LayerTimes times(trials, targets_to_try(trials.pattern()), timer);
        observer.note("measuring what each would lose");
        const Tradeoffs tradeoffs(trials, times, Distortion(engine, trials.graph(), data),
                                  observer);
        observer.note("timing the best mixtures");
        targets = search(trials, tradeoffs, timer, dense_ms);
    }
    observer.note("chose " + describe(trials, targets));
    return targets;
}

}  // namespace espalier
