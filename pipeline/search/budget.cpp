#include "pipeline/search/budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "pipeline/report/figures.h"
#include "pipeline/report/recipe.h"
#include "sparsity/allocation.h"
#include "sparsity/layers.h"

namespace espalier {
namespace {

using Targets = std::vector<LayerTarget>;

/// The share of the budget that is aimed at. The rest is for the next timing to differ by.
constexpr double aim = 0.925;

/// Timings whose median stands for a model's time.
constexpr int timings = 3;

double steady_time(Deadline& deadline, Graph graph) {
    Candidate model = deadline.timer().prepare(std::move(graph));
    std::vector<double> times(timings);
    std::ranges::generate(times, [&] { return deadline.time(model); });
    return percentile(times, 50);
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
    Tradeoffs(const Trials& trials, const LayerTimes& times, const PruningLoss& loss_of,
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
                const double loss = loss_of({layer.layers, target}, pruned);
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
Targets search(const Trials& trials, const Tradeoffs& tradeoffs, Deadline& deadline,
               double unpruned) {
    constexpr int estimates = 9;
    constexpr int most_retreats = 12;
    const double most = tradeoffs.most_gain_ms();
    const double deepest = steady_time(deadline, trials.pruned(trials.deepest()));
    if (most <= 0 || deepest >= deadline.limit()) return trials.deepest();
    // Where little can be gained, a full margin would take the deepest pruning of every layer.
    const double wanted =
        std::max(aim * deadline.limit(), std::midpoint(deepest, deadline.limit()));
    const double gain_a_unit = most / (unpruned - deepest);

    double gain = (unpruned - wanted) * gain_a_unit;
    std::vector<double> answers;
    for (int i = 0; i < estimates; ++i) {
        const Tradeoffs::Choice choice = tradeoffs.best_for(gain);
        Candidate model = deadline.timer().prepare(trials.pruned(choice.targets));
        answers.push_back(choice.gain_ms + (deadline.time(model) - wanted) * gain_a_unit);
        // The first answers come from far off, where the line between the ends is least true.
        gain = std::clamp(percentile({answers.begin() + i / 3, answers.end()}, 50), 0.0, most);
    }
    for (int i = 0; i < most_retreats; ++i) {
        const Tradeoffs::Choice choice = tradeoffs.best_for(gain);
        if (steady_time(deadline, trials.pruned(choice.targets)) <= deadline.limit())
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

Deadline::Deadline(TrialTimer timer, const Budget& budget, const Graph& dense)
    : timer_(std::move(timer)), limit_(budget.speedup > 0 ? 1 / budget.speedup : budget.ms) {
    if (budget.speedup > 0) dense_.emplace(dense, timer_.inputs());
}

double Deadline::time(Candidate& model) {
    return dense_ ? timer_.share_of(*dense_, model) : timer_.time(model).latency.p95_ms;
}

std::optional<std::string> why_budget_cannot_be_met(const Trials& trials, Deadline& deadline) {
    const TrialTimer& timer = deadline.timer();
    Candidate model = timer.prepare(trials.pruned(trials.deepest()));
    double best = std::numeric_limits<double>::infinity();
    for (int i = 0; i < timings && best > deadline.limit(); ++i)
        best = std::min(best, deadline.time(model));
    if (best <= deadline.limit()) return std::nullopt;
    const bool relative = deadline.is_relative();
    return fmt::format(
        "cannot meet {} at {} on board '{}'\n  the best possible {}, with {}\n"
        "  {}, include more layers{}",
        relative ? fmt::format("a speedup of {:g}", 1 / deadline.limit())
                 : fmt::format("{} ms", deadline.limit()),
        format_shape(timer.inputs()[0]), timer.target().profile.name,
        relative ? fmt::format("is {:.2f}", 1 / best)
                 : fmt::format("p95 is {} ms", format_ms(best)),
        describe(trials, trials.deepest()), relative ? "lower speedup" : "raise budget_ms",
        trials.pattern() == Pattern::filters ? " or lower round_to" : " or use pattern: filters");
}

std::vector<LayerTarget> choose_targets(const Trials& trials, Deadline& deadline,
                                        const std::function<PruningLoss()>& measure_losses,
                                        Observer& observer) {
    const TrialTimer& timer = deadline.timer();
    const double unpruned = steady_time(deadline, trials.graph());
    const std::string place = fmt::format("at {} on board '{}'", format_shape(timer.inputs()[0]),
                                          timer.target().profile.name);
    observer.note(
        deadline.is_relative()
            ? fmt::format("before this stage, the speedup {} is {:.2f}, and {:g} is asked for",
                          place, 1 / unpruned, 1 / deadline.limit())
            : fmt::format("p95 {} is {} ms, and the budget is {}", place, format_ms(unpruned),
                          deadline.limit()));
    Targets targets;
    if (unpruned > deadline.limit()) {
        if (!deadline.is_relative()) warn_if_unsteady(timer, trials.graph(), unpruned, observer);
        observer.note("timing each layer at several targets");
        const LayerTimes times(trials, targets_to_try(trials.pattern()), timer);
        observer.note("measuring what each would lose");
        const Tradeoffs tradeoffs(trials, times, measure_losses(), observer);
        observer.note("timing the best mixtures");
        targets = search(trials, tradeoffs, deadline, unpruned);
    }
    observer.note("chose " + describe(trials, targets));
    return targets;
}

}  // namespace espalier
