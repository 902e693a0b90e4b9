#include "pipeline/run/accuracy_floor.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "pipeline/model/model_classes.h"
#include "trainer/score/jackknife.h"

namespace espalier {
namespace {

constexpr double default_drop = 0.05;
constexpr double default_error_growth = 1.25;
/// Below this, outputs have next to nothing in common, whatever they hold.
constexpr double least_guessed_agreement = 0.1;

bool is_map(const Metric& metric) {
    return metric == map50_metric || metric == map_metric;
}

/// Whether `earlier_model` will find one.
bool will_have_earlier_model(const Config& config) {
    const auto pruning = config.first_pruning_stage();
    return config.exported.rounds() || pruning.value_or(0) > 0 ||
           (!starts_untrained(config) && !config.stages.empty());
}

/// The better of the model as it was loaded and as pruning found it, so that a stage which ruins it
/// cannot lower the floor. A model that was only ever pruned is held to itself in floats.
std::optional<EarlierModel> earlier_model(const Metric& metric, const RunReport& report) {
    std::optional<EarlierModel> best;
    const auto offer = [&](std::string_view name, const Scores& scores) {
        const std::optional<Score>& score = scores.*metric.field;
        if (score && (!best || metric.loss(best->score.value, score->value) < 0))
            best = {name, *score};
    };
    offer("the model as loaded", report.source_scores);
    if (report.dense) offer("the dense model", report.dense->scores);
    if (!best && report.float_scores) offer("the model in floats", *report.float_scores);
    return best;
}

/// Of `after` less `factor` times `before`.
std::optional<double> margin_of_change(const Score& before, double factor, const Score& after) {
    if (before.replicates.size() != after.replicates.size()) return after.margin;
    return difference(scaled(before, factor), after).margin;
}

/// What the default floor lets a model lose of a score where more is better.
double default_drop_of(const Metric& metric, double before) {
    // Five points would be a fifth of a small detector's mAP.
    constexpr double share_of_map = 0.1;
    if (metric == command_metric) return default_drop * std::abs(before);
    return is_map(metric) ? std::min(default_drop, share_of_map * before) : default_drop;
}

std::optional<Demand> demand_of(const Metric& metric, const std::optional<AccuracyFloor>& floor,
                                const RunReport& report) {
    const Score& score = (report.scores.*metric.field).value();
    const std::optional<EarlierModel> earlier = earlier_model(metric, report);
    if (floor && !floor->relative)
        return Demand{&metric, score, floor->value, score.margin, Demand::fixed, false, earlier};
    if (!earlier) return std::nullopt;
    const double before = earlier->score.value;
    const double factor = floor || metric.more_is_better ? 1 : default_error_growth;
    const double drop = floor                   ? floor->value
                        : metric.more_is_better ? default_drop_of(metric, before)
                                                : 0;
    std::optional<double> margin = margin_of_change(earlier->score, factor, score);
    // An error has no bound, and one wild output would bring a margin wide enough to excuse it.
    if (margin && !metric.more_is_better)
        margin = std::min(*margin, 2 * earlier->score.margin.value_or(0));
    // Where the answers have changed at random, the change is less certain than the score itself.
    if (margin && !floor && metric.more_is_better && score.margin)
        margin = std::min(*margin, *score.margin);
    // On a few pictures, the margin of mAP would excuse losing all of it.
    if (margin && !floor && is_map(metric)) margin = std::min(*margin, drop);
    return Demand{&metric,
                  score,
                  metric.more_is_better ? before - drop : factor * before + drop,
                  margin,
                  Demand::earlier_model,
                  !floor,
                  earlier};
}

std::vector<Demand> demands_with_targets(const std::optional<AccuracyFloor>& floor,
                                         const RunReport& report) {
    const std::optional<Demand> leading = demand_of(*report.metric, floor, report);
    if (!leading) return {};
    std::vector<Demand> demands{*leading};
    // Boxes can slip a long way before mAP50 shows it.
    if (!floor && *report.metric == map50_metric)
        demands.push_back(demand_of(map_metric, floor, report).value());
    return demands;
}

/// A box that has moved is both lost and new, so some new ones come with any loss.
double most_new_boxes(double least_kept) {
    return 2 * (1 - std::min(least_kept, default_share_kept));
}

/// The source keeps all of its own decisions, and agrees with itself.
std::vector<Demand> demands_without_targets(const std::optional<AccuracyFloor>& floor,
                                            const Fidelity& fidelity) {
    const double limit = !floor            ? default_share_kept
                         : floor->relative ? 1 - floor->value
                                           : floor->value;
    std::vector<Demand> demands;
    if (const auto& kept = fidelity.decisions_kept)
        demands.push_back({&decisions_metric, *kept, limit, kept->margin});
    if (const auto& added = fidelity.new_boxes)
        demands.push_back({&new_boxes_metric, *added, most_new_boxes(limit), added->margin});
    if (const auto& agreement = fidelity.undecided_agreement) {
        demands.push_back({&agreement_metric, *agreement, limit, agreement->margin,
                           demands.empty() ? Demand::fixed : Demand::undecided_output});
    }
    // A source that finds no boxes has neither.
    if (demands.empty()) demands.push_back({&agreement_metric, fidelity.agreement, limit});
    return demands;
}

FloorVerdict::Culprit culprit_of(const Demand& demand, const Config& config,
                                 const RunReport& report) {
    const auto meets = [&](const Scores& scores) {
        return demand.met_by(demand.metric->of(scores).value_or(demand.limit));
    };
    if (!meets(report.source_scores) && !config.learns_from_targets()) return FloorVerdict::source;
    const bool floats_were_better =
        report.float_scores &&
        (std::isnan(demand.score.value) ||
         demand.metric->loss(demand.metric->of(*report.float_scores).value_or(0),
                             demand.score.value) > 0);
    if (floats_were_better && meets(*report.float_scores)) return FloorVerdict::rounding;
    const auto pruning = config.first_pruning_stage();
    if (!pruning || (*pruning > 0 && !meets(report.dense->scores))) return FloorVerdict::training;
    return FloorVerdict::pruning;
}

/// What is wrong with an export that meets its demands, if its score is no proof.
FloorVerdict::Fault hidden_ruin(const Config& config, const RunReport& report, const Demand& demand,
                                bool unlabelled) {
    if (!report.fidelity) return FloorVerdict::none;
    const Fidelity& fidelity = *report.fidelity;
    if (unlabelled && fidelity.one_class_output) return FloorVerdict::one_class;
    if (config.accuracy_floor) return FloorVerdict::none;
    // Training on targets may change decisions for the better, or change very many of them.
    const bool overlap_counts =
        unlabelled || (*report.metric == accuracy_metric &&
                       decisions_metric.of(report.scores) >= default_share_kept &&
                       demand.score.value < demand.earlier->score.value);
    if (overlap_counts && fidelity.overlap < least_overlap) return FloorVerdict::rarer_classes_lost;
    const std::optional<Score>& guessed = fidelity.guessed_agreement;
    if (!unlabelled || !guessed || guessed->value >= least_guessed_agreement)
        return FloorVerdict::none;
    return FloorVerdict::classes_only_guessed;
}

}  // namespace

bool Demand::met_by(double value) const {
    // A count of samples divided by their number is seldom just the decimal that it prints as.
    constexpr double noise = 1e-12;
    return metric->loss(limit, value) <= noise + (forgives ? margin.value_or(0) : 0);
}

bool Demand::surely_met() const {
    return margin && metric->loss(limit, score.value) + *margin <= 0;
}

double share_kept(const Fidelity& fidelity) {
    if (fidelity.guessed_agreement && fidelity.guessed_agreement->value < least_guessed_agreement)
        return 0;
    double kept = fidelity.overlap < least_overlap ? fidelity.overlap : 1;
    for (const Demand& demand : demands_without_targets(std::nullopt, fidelity)) {
        const double value = demand.score.value;
        kept = std::min(kept, demand.metric->more_is_better ? value : 1 - value / 2);
    }
    return kept;
}

void check_floor_can_be_judged(const RunPlan& plan) {
    const Config& config = plan.config;
    if (!config.accuracy_floor || config.accuracy_floor->off) return;
    const AccuracyFloor& floor = *config.accuracy_floor;
    const std::string& place = config.places.accuracy_floor;
    const bool unlabelled = plan.test && plan.test->target_kind() == TargetKind::none;
    if (!config.score && (!config.data || (unlabelled && !plan.train))) {
        throw InputError(
            "{}: accuracy_floor is given, and the run has nothing to score\n  add `data` that has "
            "targets, or score.command",
            place);
    }
    if (floor.relative && !will_have_earlier_model(config) &&
        (!config.score || starts_untrained(config))) {
        throw InputError(
            "{}: accuracy_floor.drop needs a trained model from before pruning or int8, and the "
            "run has none\n"
            "  give the lowest score that passes, as in `accuracy_floor: 0.89`",
            place);
    }
    if (config.score || !plan.test || plan.test->target_kind() == TargetKind::values) return;
    if (floor.relative ? floor.value >= 1 : floor.value > 1) {
        throw InputError(
            "{}: accuracy_floor has {}, and the run's score is a fraction\n  write {:g} or {:g}%",
            place, floor.value, floor.value / 100, floor.value);
    }
}

std::optional<FloorVerdict> judge_floor(const Config& config, const RunReport& report) {
    const std::optional<AccuracyFloor>& floor = config.accuracy_floor;
    const bool changes_the_model = config.exported.rounds() || config.first_pruning_stage() ||
                                   std::ranges::any_of(config.stages, &StageSettings::trains);
    if (report.metric == nullptr || (floor ? floor->off : !changes_the_model)) return {};
    bool unlabelled = *report.metric == decisions_metric || *report.metric == agreement_metric;
    std::vector<Demand> demands;
    if (!unlabelled) {
        demands = demands_with_targets(floor, report);
        // A source that has not 5 points to lose cannot fail by its targets.
        unlabelled = !floor && !demands.empty() && report.metric->is_fraction &&
                     demands[0].earlier->score.value <= default_drop && report.fidelity &&
                     !config.learns_from_targets();
    }
    if (unlabelled) demands = demands_without_targets(floor, *report.fidelity);
    if (demands.empty()) return {};

    FloorVerdict verdict{demands};
    const auto unmet = std::ranges::find_if(
        demands, [](const Demand& demand) { return !demand.met_by(demand.score.value); });
    const Demand& concerned = unmet != demands.end() ? *unmet : demands[0];
    verdict.few_boxes = report.fidelity && report.fidelity->has_too_few_boxes() && !config.score;
    verdict.fault = unlabelled && verdict.few_boxes ? FloorVerdict::too_few_boxes
                    : unmet != demands.end()        ? FloorVerdict::demand_unmet
                                             : hidden_ruin(config, report, concerned, unlabelled);
    if (verdict.fault != FloorVerdict::none) {
        verdict.demands = {concerned};
        verdict.culprit = culprit_of(concerned, config, report);
    } else if (unlabelled) {
        const std::optional<Score>& guessed = report.fidelity->guessed_agreement;
        verdict.samples_alike = report.fidelity->samples_alike;
        verdict.guessed_values_stray = guessed && !concerned.met_by(guessed->value);
    } else if (!config.learns_from_targets()) {
        // Where one class fills the data, or the source is at chance, a ruined model loses little.
        verdict.decisions_changed =
            decisions_metric.of(report.scores).value_or(1) < default_share_kept;
        verdict.many_new_boxes =
            new_boxes_metric.of(report.scores) > most_new_boxes(default_share_kept);
    }
    return verdict;
}

}  // namespace espalier
