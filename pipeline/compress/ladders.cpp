#include "pipeline/compress/ladders.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "kernels_cl/device/device.h"
#include "pipeline/search/trials.h"
#include "trainer/refit/survey.h"

namespace espalier {
namespace {

/// The rows of the widest tile of Espalier's own kernels.
constexpr std::int64_t own_channel_step = 8;
constexpr int rungs_a_ladder = 60;

/// By layer: the share of its multiply-adds that is left.
using WorkLeft = std::map<std::string, double>;

std::vector<double> shares_to_time(const Pattern& pattern) {
    if (pattern == Pattern::filters) return {0.1, 0.25, 0.5, 0.7, 0.9};
    return {0.16, 0.24, 0.32, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, deepest_budget_target};
}

/// What a target for one layer costs, and what any set of them leaves to be done.
class Costs {
public:
    virtual ~Costs() = default;
    virtual std::vector<LayerOption> options(const LayerTarget& deepest) const = 0;
    virtual WorkLeft work_left(const std::vector<LayerTarget>& targets) const = 0;
};

class ZeroCosts final : public Costs {
public:
    ZeroCosts(const Pattern& pattern, const LossCurves& curves)
        : pattern_(pattern), curves_(curves) {}

    std::vector<LayerOption> options(const LayerTarget& deepest) const override {
        constexpr int steps = 50;
        const std::vector<LayerOption>& curve = curves_.at(deepest.layers);
        if (pattern_.kind == Pattern::n_of_m) return {curve.back()};
        std::vector<LayerOption> all;
        for (double step = 1; step / steps <= deepest.target; ++step) {
            if (step / steps > curve[0].target)
                all.push_back({step / steps, 0, loss_at(curve, step / steps)});
        }
        return all;
    }

    WorkLeft work_left(const std::vector<LayerTarget>& targets) const override {
        WorkLeft left;
        for (const auto& [layer, target] : targets)
            left[layer] = std::min(1.0, (1 - target) / (1 - curves_.at(layer)[0].target));
        return left;
    }

private:
    Pattern pattern_;
    const LossCurves& curves_;
};

class FilterCosts final : public Costs {
public:
    /// A channel's loss is that of one that goes alone. The fewer are left to make up for it, the
    /// more.
    FilterCosts(const PruningPlan& plan, const ChannelLosses& channels) : plan_(plan) {
        for (const Family& family : plan.families) {
            std::vector<double>& losses = losses_.emplace_back(1, 0.0);
            for (const Bundle& bundle : family.bundles) {
                double& loss = losses.emplace_back();
                for (const WeightSlice& column : bundle.columns)
                    loss += channels.at(plan.layers[column.layer].weight)[column.index];
            }
            std::ranges::sort(losses);
            for (std::int64_t cut = 1; cut <= family.size(); ++cut)
                losses[cut] = losses[cut - 1] +
                              losses[cut] * real(family.size()) / real(family.size() - cut + 1);
        }
    }

    std::vector<LayerOption> options(const LayerTarget& deepest) const override {
        const Family& family = *std::ranges::find_if(
            plan_.families, [&](const Family& each) { return is_maker(deepest.layers, each); });
        std::vector<LayerOption> all;
        for (const std::int64_t cut : family.cuts) {
            // Rounded down, so that it prints short and means the same cut.
            const double target = std::floor(1e4 * real(cut) / real(family.size())) / 1e4;
            if (cut == 0 || target > deepest.target) continue;
            const Cuts cuts = cuts_for({{deepest.layers, target}});
            LayerOption& option = all.emplace_back(LayerOption{target});
            for (std::size_t f = 0; f < cuts.size(); ++f) option.loss += losses_[f][cuts[f]];
        }
        return all;
    }

    WorkLeft work_left(const std::vector<LayerTarget>& targets) const override {
        const Cuts cuts = cuts_for(targets);
        std::vector<double> rows(plan_.layers.size());
        std::vector<double> columns(rows.size());
        for (std::size_t f = 0; f < cuts.size(); ++f) {
            const Bundle& any = plan_.families[f].bundles[0];
            for (const WeightSlice& row : any.rows) rows[row.layer] += real(cuts[f]);
            for (const WeightSlice& column : any.columns) columns[column.layer] += real(cuts[f]);
        }
        WorkLeft left;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const PlannedLayer& layer = plan_.layers[i];
            left[layer.name] = std::max(0.0, 1 - rows[i] / real(layer.outputs)) *
                               std::max(0.0, 1 - columns[i] / real(layer.inputs));
        }
        return left;
    }

private:
    bool is_maker(const std::string& layer, const Family& family) const {
        return std::ranges::any_of(family.makers,
                                   [&](std::size_t i) { return plan_.layers[i].name == layer; });
    }

    Cuts cuts_for(const std::vector<LayerTarget>& targets) const {
        Cuts cuts;
        for (const Family& family : plan_.families) {
            std::optional<double> least;
            for (const auto& [layer, target] : targets) {
                if (is_maker(layer, family)) least = std::min(target, least.value_or(target));
            }
            const auto cut =
                std::ranges::lower_bound(family.cuts, count_up(least.value_or(0), family.size()));
            cuts.push_back(cut != family.cuts.end() ? *cut : family.cuts.back());
        }
        return cuts;
    }

    const PruningPlan& plan_;
    /// For each family, by the number of its bundles that go.
    std::vector<std::vector<double>> losses_;
};

/// Zeros gain nothing until a sparse kernel takes over, which is somewhere between two timings.
double least_share_that_gains(const Pattern& pattern, const std::string& layer, const Costs& costs,
                              const LayerTimes& times) {
    if (pattern == Pattern::filters) return 0;
    for (const double share : shares_to_time(pattern)) {
        // The pruning that was timed may have gone a block further.
        if (times.gain_ms(costs.work_left({{layer, share - 0.005}})) > 0) return share;
    }
    return 1;
}

Ladder ladder_of(const Pattern& pattern, const std::vector<LayerTarget>& layers, const Costs& costs,
                 const LayerTimes& times) {
    std::vector<std::vector<LayerOption>> options;
    double most = 0;
    for (const LayerTarget& layer : layers) {
        std::vector<LayerOption>& own = options.emplace_back(1);
        const double least = least_share_that_gains(pattern, layer.layers, costs, times);
        for (LayerOption option : costs.options(layer)) {
            option.gain_ms = times.gain_ms(costs.work_left({{layer.layers, option.target}}));
            if (option.target >= least && option.gain_ms > 0) own.push_back(option);
        }
        most += own.back().gain_ms;
    }
    std::vector<Rung> rungs;
    for (double step = 1; step <= rungs_a_ladder; ++step) {
        const std::vector chosen = least_loss(options, most * std::pow(step / rungs_a_ladder, 1.3));
        Rung rung;
        for (std::size_t i = 0; i < chosen.size(); ++i) {
            if (chosen[i].target > 0) rung.targets.push_back({layers[i].layers, chosen[i].target});
            rung.loss += chosen[i].loss;
        }
        // The layers' own times can add up to a little more than a run's.
        rung.time =
            std::max(0.02, 1 - times.gain_ms(costs.work_left(rung.targets)) / times.dense_ms());
        if (rung.time < (rungs.empty() ? 1 : rungs.back().time)) rungs.push_back(std::move(rung));
    }
    return {pattern, std::move(rungs)};
}

}  // namespace

std::vector<Pattern> patterns_to_try(const SearchSetting& setting, const ExportSettings& form) {
    const Profile& profile = setting.board().profile;
    const Patterns& known = profile.patterns;
    std::vector<Pattern> patterns = known.pay;
    // Espalier's own kernels can be timed, so there it is enough that a pattern has one. 2x4 loses
    // nearly as much as 4x4, and is slower.
    if (profile.vendor.empty() && can_time_trials(profile)) {
        patterns = {Pattern::unstructured, block4_pattern};
        if (form.quantizes()) patterns = {Pattern::in_blocks(1, 4), Pattern::in_blocks(4, 4)};
        patterns.emplace_back(Pattern::filters);
    } else if (profile.vendor.empty() && form.quantizes()) {
        patterns = known.pay_in_int8;
        patterns.emplace_back(Pattern::filters);
    }
    std::erase_if(patterns, [&](const Pattern& pattern) {
        return std::ranges::count(known.do_not_pay, pattern) > 0 ||
               (pattern == Pattern::filters && setting.takes_caffe());
    });
    return patterns;
}

SparsitySettings sparsity_for(const SearchSetting& setting, const Pattern& pattern,
                              const std::vector<LayerTarget>& targets) {
    SparsitySettings sparsity{.pattern = pattern};
    if (pattern.kind == Pattern::n_of_m) {
        sparsity.target = pattern.fixed_sparsity();
        for (const LayerTarget& own : targets) sparsity.include.push_back(own.layers);
        return sparsity;
    }
    sparsity.scope = Scope::global;
    sparsity.layers = targets;
    const Profile& profile = setting.board().profile;
    if (pattern != Pattern::filters) return sparsity;
    sparsity.include = {"*"};  // The first layer can spare filters, as it cannot zeros.
    sparsity.round_to = profile.vendor.empty() ? own_channel_step : profile.vector_width;
    return sparsity;
}

std::vector<Ladder> measure_ladders(const SearchSetting& setting, const ExportSettings& form,
                                    const RefitSettings& refit, Device& device,
                                    const std::filesystem::path& folder, Observer& observer) {
    const RunPlan& plan = setting.plan;
    Config timed = setting.config;
    timed.exported = form;
    const TrialTimer timer(timed, plan.graph, setting.board(), &device, observer);
    std::vector<PruningPlan> plans;
    std::vector<std::vector<LayerTarget>> layers;
    std::vector<LayerTimes> times;
    for (const Pattern& pattern : patterns_to_try(setting, form)) {
        SparsitySettings sparsity = sparsity_for(setting, pattern, {});
        const Trials trials(plan.graph, plan.masks, sparsity);
        if (trials.deepest().empty()) continue;
        layers.push_back(trials.deepest());
        times.push_back(can_time_trials(setting.board().profile)
                            ? LayerTimes(trials, shares_to_time(pattern), timer)
                            : LayerTimes(plan.graph, timer.inputs()));
        sparsity.target = std::ranges::min(trials.deepest(), {}, &LayerTarget::target).target;
        plans.push_back(plan_pruning(plan.graph, sparsity, 0));
    }
    if (plans.empty()) return {};

    const Graph sized = with_input_shapes(plan.graph, plan.train->input_shapes(1));
    const RefitSamples samples(*plan.train, plan_sampling(sized, plan.train->size(), refit),
                               Random(setting.config.seed));
    const Survey survey =
        survey_plans({device, refit, samples, folder, observer}, plans, plan.graph, plan.masks);
    std::vector<Ladder> ladders;
    for (std::size_t i = 0; i < plans.size(); ++i) {
        const Pattern& pattern = plans[i].settings.pattern;
        if (pattern != Pattern::filters) {
            ladders.push_back(
                ladder_of(pattern, layers[i], ZeroCosts(pattern, survey.curves[i]), times[i]));
        } else if (!survey.channels.empty()) {
            ladders.push_back(
                ladder_of(pattern, layers[i], FilterCosts(plans[i], survey.channels), times[i]));
        }
    }
    return ladders;
}

std::vector<Pruning> frontier_of(const std::vector<Ladder>& ladders, bool may_mix,
                                 double filter_weight) {
    // Fewer filters can spare fewer zeros, and more of their time is not spent on products.
    constexpr double mixed_loss = 1.25;
    constexpr double mixed_time = 1.03;
    const auto filters = std::ranges::find(ladders, Pattern(Pattern::filters), &Ladder::pattern);
    std::vector<Pruning> all;
    for (const Ladder& ladder : ladders) {
        const bool mixes = may_mix && filters != ladders.end() && &ladder != &*filters &&
                           ladder.pattern.kind != Pattern::n_of_m;
        for (const Rung& rung : ladder.rungs) {
            all.push_back({rung.loss,
                           rung.time,
                           ladder.pattern == Pattern::filters ? rung.loss : 0,
                           {{&ladder, &rung}}});
            if (!mixes) continue;
            for (const Rung& first : filters->rungs) {
                const double overlap = (1 - first.time) * (1 - rung.time) / 4;
                all.push_back({mixed_loss * (first.loss + rung.loss),
                               mixed_time * first.time * (rung.time + overlap),
                               mixed_loss * first.loss,
                               {{&*filters, &first}, {&ladder, &rung}}});
            }
        }
    }
    std::ranges::stable_sort(
        all, {}, [&](const Pruning& each) { return weighed_loss(each, filter_weight); });
    std::vector<Pruning> frontier;
    for (Pruning& each : all) {
        if (each.time < (frontier.empty() ? 1 : frontier.back().time))
            frontier.push_back(std::move(each));
    }
    return frontier;
}

}  // namespace espalier
