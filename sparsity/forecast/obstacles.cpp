#include "sparsity/forecast/obstacles.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/text.h"

namespace espalier {
namespace {

/// The sparsity at the ramp's end, however long that takes.
Tally ceiling(const Ramp& ramp, const Census& census) {
    return census.after(ramp, std::ssize(ramp.factors));
}

bool reaches(const SparsitySettings& settings, std::int64_t iterations, const Census& census) {
    const Ramp ramp = make_ramp(settings);
    return census.after(ramp, ramp.steps_within(iterations)).meets(settings.target);
}

/// In hundredths; 0 if there is none. A lower target also lowers the last factor, so each is tried.
double highest_possible_target(SparsitySettings settings, const Census& census) {
    for (std::int64_t hundredths = count_up(settings.target, 100) - 1; hundredths > 0;
         --hundredths) {
        settings.target = static_cast<double>(hundredths) / 100;
        if (ceiling(make_ramp(settings), census).meets(settings.target)) return settings.target;
    }
    return 0;
}

std::string lower_target_or(const PruningPlan& plan, const Census& census, std::string_view other) {
    const double target = highest_possible_target(plan.settings, census);
    if (target == 0) return fmt::format("\n  {}", other);
    return fmt::format("\n  set target to {}, or {}", target, other);
}

std::string nothing_to_prune(const PruningPlan& plan) {
    if (plan.layers.empty()) return "\n  the model has no convolution or linear layer";
    std::vector<std::string> reasons;
    reasons.reserve(plan.layers.size());
    for (const PlannedLayer& layer : plan.layers) {
        reasons.push_back(fmt::format("{} ({})", layer.name, layer.skip_reason));
    }
    if (plan.removes_filters() || plan.settings.pattern.kind == Pattern::n_of_m) {
        return fmt::format(
            "\n  no layer is pruned: {}\n  {}name other layers in include, or use another pattern",
            list_briefly(reasons), plan.settings.round_to > 1 ? "lower round_to, " : "");
    }
    return fmt::format("\n  no layer is pruned: {}\n  {}name the layers to prune in include{}",
                       list_briefly(reasons),
                       plan.settings.preset == Preset::jacinto ? "drop the preset, and " : "",
                       plan.settings.exclude.empty() ? "" : ", and not in exclude");
}

std::string filters_too_small(const PruningPlan& plan, const Census& census) {
    std::vector<std::string> small;
    bool others = false;
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.pruned()) continue;
        const double target = layer.own_target.value_or(plan.settings.target);
        const std::int64_t blocks = blocks_in_row(layer, plan.settings.pattern);
        if (count_up(target, blocks) < blocks) {
            others = true;
        } else {
            small.push_back(fmt::format("{} (1 of {})", layer.name, blocks));
        }
    }
    return fmt::format("\n  it stops at {}, because each output channel keeps a weight: {}{}",
                       format_short_of(ceiling(plan.ramp, census), plan.settings.target),
                       list_briefly(small),
                       lower_target_or(plan, census,
                                       !plan.settings.layers.empty()
                                           ? "give those layers lower targets of their own"
                                       : others ? "exclude those layers"
                                                : "include layers with larger filters"));
}

std::string too_few_channels(const PruningPlan& plan, const Census& census) {
    const std::int64_t round_to = plan.settings.round_to.value();
    const std::string other = round_to > 1 ? fmt::format("set round_to to {}", round_to / 2)
                              : plan.settings.layers.empty() ? "include layers with more channels"
                                                             : "lower the targets in layers";
    return fmt::format("\n  it stops at {}, because each layer keeps a multiple of {} channels{}",
                       format_short_of(ceiling(plan.ramp, census), plan.settings.target), round_to,
                       lower_target_or(plan, census, other));
}

std::string stuck_layers(const PruningPlan& plan) {
    std::vector<std::string> reasons;
    for (const PlannedLayer& layer : plan.layers) {
        if (layer.stuck) reasons.push_back(fmt::format("{} ({})", layer.name, layer.skip_reason));
    }
    return fmt::format(
        "\n  no filter can go from {}\n  remove that obstacle, or in layers give {} the target 0",
        list_briefly(reasons), reasons.size() == 1 ? "it" : "them");
}

std::string jacinto_ceiling(const PruningPlan& plan, const Census& census) {
    const Tally most = ceiling(plan.ramp, census);
    std::string text =
        fmt::format("\n  the preset's last factor is {:.4g}, which gives at most {}",
                    plan.ramp.factors.back(), format_short_of(most, plan.settings.target));
    const auto mention = [&](std::string_view fate, const auto& has_fate) {
        std::vector<std::string> names;
        std::int64_t weights = 0;
        for (const PlannedLayer& layer : plan.layers) {
            if (!layer.counted || !has_fate(layer)) continue;
            names.push_back(layer.name);
            weights += layer.weights();
        }
        if (names.empty()) return;
        text += fmt::format("\n  {:.1f}% of the counted weights {}: {}",
                            100.0 * weights / most.weights, fate, list_briefly(names));
    };
    mention("are never pruned", [](const PlannedLayer& layer) { return !layer.pruned(); });
    mention("get half the factor",
            [](const PlannedLayer& layer) { return layer.factor_scale < 1; });
    return text + lower_target_or(plan, census, "drop the preset");
}

/// Why even an endless stage would fall short.
std::string ceiling_too_low(const PruningPlan& plan, const Census& census) {
    const SparsitySettings& settings = plan.settings;
    if (std::ranges::any_of(plan.layers, &PlannedLayer::stuck)) return stuck_layers(plan);
    if (std::ranges::none_of(plan.layers, &PlannedLayer::pruned)) return nothing_to_prune(plan);
    if (plan.ramp.factors.empty()) {
        return fmt::format(
            "\n  start_factor {} is above the preset's limit of min(target + 0.15, 0.95), so no "
            "step is taken\n  set start_factor to {} or less",
            settings.start_factor, std::min(settings.target, 0.95));
    }
    if (settings.step_factor == 0.0 && settings.start_factor < settings.target) {
        return fmt::format(
            "\n  step_factor is 0, so the factor stays at {}\n  set step_factor above 0",
            settings.start_factor);
    }
    if (plan.removes_filters()) return too_few_channels(plan, census);
    return settings.preset == Preset::jacinto ? jacinto_ceiling(plan, census)
                                              : filters_too_small(plan, census);
}

/// The index of the step that ends the schedule, given that the ceiling meets the target.
std::int64_t last_step(const PruningPlan& plan, const Census& census) {
    const std::vector<double>& factors = plan.ramp.factors;
    if (plan.settings.preset != Preset::jacinto) return std::ssize(factors) - 1;
    const auto falls_short = [&](double factor) {
        return !census.after(factor).meets(plan.settings.target);
    };
    return std::ranges::partition_point(factors, falls_short) - factors.begin();
}

/// The first of several ever larger changes to the schedule that is seen to fit it into the stage.
std::optional<std::string> quicker_schedule(const PruningPlan& plan, const Census& census,
                                            std::int64_t last) {
    // Jacinto's first step can wait for up to one interval.
    const std::int64_t intervals =
        std::max<std::int64_t>(plan.settings.preset == Preset::jacinto ? last + 1 : last, 1);
    SparsitySettings trial = plan.settings;
    const auto fits = [&] { return reaches(trial, plan.iterations, census); };

    trial.step_iter = fitting_step_iter(trial.start_iter, intervals, plan.iterations);
    if (fits()) return fmt::format("step_iter to {}", *trial.step_iter);

    trial = plan.settings;
    trial.start_iter = 0;
    if (fits()) return "start_iter to 0";

    trial.step_iter = fitting_step_iter(0, intervals, plan.iterations);
    if (fits()) return fmt::format("start_iter to 0 and step_iter to {}", *trial.step_iter);

    trial = plan.settings;
    trial.start_factor = trial.target;
    if (fits()) return fmt::format("start_factor to {}", trial.start_factor);
    return std::nullopt;
}

std::string stage_too_short(const PruningPlan& plan, const Census& census,
                            std::optional<std::int64_t> iterations_per_epoch) {
    const Ramp& ramp = plan.ramp;
    const std::int64_t last = last_step(plan, census);
    const std::int64_t needed = ramp.iteration_of(last);

    std::string need = fmt::format("its one step falls at iteration {}", needed);
    if (last > 0) {
        need = fmt::format("it needs {} step{} of {} iteration{}{} ({})", last,
                           last == 1 ? "" : "s", ramp.step_iter, ramp.step_iter == 1 ? "" : "s",
                           ramp.first_iteration == 0
                               ? ""
                               : fmt::format(" from iteration {}", ramp.first_iteration),
                           needed);
    }
    const std::string longer =
        iterations_per_epoch && *iterations_per_epoch > 0
            ? fmt::format("epochs to {}", divide_up(needed, *iterations_per_epoch))
            : fmt::format("iterations to {}", needed);
    const std::optional<std::string> quicker = quicker_schedule(plan, census, last);
    return fmt::format("\n  {}, and the stage has {}\n  set {}{}", need, plan.iterations,
                       quicker ? *quicker + ", or " : "", longer);
}

}  // namespace

std::string describe_obstacles(const PruningPlan& plan, const Census& census,
                               std::optional<std::int64_t> iterations_per_epoch) {
    if (reaches(plan.settings, plan.iterations, census)) return {};
    if (!ceiling(plan.ramp, census).meets(plan.settings.target)) {
        return ceiling_too_low(plan, census);
    }
    return stage_too_short(plan, census, iterations_per_epoch);
}

std::string name_unmet_targets(const PruningPlan& plan, const Tally& tally) {
    const double target = plan.settings.target;
    if (plan.settings.layers.empty() || tally.short_layers.empty())
        return fmt::format("target {:.10g}", target);
    std::vector<std::string> targets;
    targets.reserve(tally.short_layers.size());
    for (const PlannedLayer* layer : tally.short_layers)
        targets.push_back(fmt::format("{} for {}", layer->own_target.value(), layer->name));
    const bool others = tally.weights > tally.own_weights && !tally.shared_part_meets(target);
    return fmt::format("target {}{}", list_briefly(targets),
                       others ? fmt::format(", and {} for the rest", target) : "");
}

std::string format_short_of(const Tally& tally, double target) {
    constexpr int most_decimals = 12;
    int decimals = 3;
    while (decimals < most_decimals && tally.short_layers.empty() &&
           target - tally.sparsity() <= std::pow(10, -decimals) / 2) {
        ++decimals;
    }
    return fmt::format("{:.{}f}", tally.sparsity(), decimals);
}

}  // namespace espalier
