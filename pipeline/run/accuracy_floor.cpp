#include "pipeline/run/accuracy_floor.h"

#include <algorithm>

#include "base/error.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/report/score_text.h"
#include "trainer/score/jackknife.h"

namespace espalier {
namespace {

constexpr double default_drop = 0.05;
constexpr double default_error_growth = 1.25;
constexpr double default_share_kept = 0.85;
/// Keeping 85% of each class gives an overlap of some 74%, and a constant answer under 50%.
constexpr double least_overlap = 2.0 / 3;
/// Below this, outputs have next to nothing in common, whatever they hold.
constexpr double least_guessed_agreement = 0.1;

/// Whether `earlier_model` will find one.
bool will_have_earlier_model(const Config& config) {
    const auto pruning = config.first_pruning_stage();
    return config.exported.quantizes() || pruning.value_or(0) > 0 ||
           (!starts_untrained(config) && !config.stages.empty());
}

struct EarlierModel {
    std::string_view name;
    Score score;
};

/// The better of the model as it was loaded and as pruning found it, so that a stage which ruins it
/// cannot lower the floor. A model that was only ever pruned is held to itself before int8.
std::optional<EarlierModel> earlier_model(const RunReport& report) {
    const Metric& metric = *report.metric;
    std::optional<EarlierModel> best;
    const auto offer = [&](std::string_view name, const Scores& scores) {
        const std::optional<Score>& score = scores.*metric.field;
        if (score && (!best || metric.loss(best->score.value, score->value) < 0))
            best = {name, *score};
    };
    offer("the model as loaded", report.source_scores);
    if (report.dense) offer("the dense model", report.dense->scores);
    if (!best && report.float_scores) offer("the model before int8", *report.float_scores);
    return best;
}

/// A score, and the worst that passes.
struct Demand {
    const Metric* metric;
    Score score;
    double limit;
    /// Where the limit comes from, if it is not the user's own number.
    std::string origin;
    /// How far the score may be on the wrong side of the limit by the choice of samples alone.
    std::optional<double> margin;
    /// Whether that much is let pass.
    bool forgives = false;

    double shortfall(double value) const { return metric->loss(limit, value); }

    bool met_by(double value) const {
        // A count of samples divided by their number is seldom just the decimal that it prints as.
        constexpr double noise = 1e-12;
        return shortfall(value) <= noise + (forgives ? margin.value_or(0) : 0);
    }
};

/// Of `after` less `factor` times `before`. Both saw the same samples, so what makes a sample hard
/// for both cancels.
std::optional<double> margin_of_change(const Score& before, double factor, const Score& after) {
    if (before.replicates.size() != after.replicates.size()) return after.margin;
    std::vector<double> changes = after.replicates;
    for (std::size_t i = 0; i < changes.size(); ++i) changes[i] -= factor * before.replicates[i];
    return jackknife_margin(changes);
}

std::vector<Demand> demands_with_targets(const std::optional<AccuracyFloor>& floor,
                                         const RunReport& report) {
    const Metric& metric = *report.metric;
    const Score& score = (report.scores.*metric.field).value();
    if (floor && !floor->relative) return {{&metric, score, floor->value, "", score.margin}};
    const std::optional<EarlierModel> earlier = earlier_model(report);
    if (!earlier) return {};
    const double factor = floor || metric.is_fraction ? 1 : default_error_growth;
    const double drop = floor ? floor->value : metric.is_fraction ? default_drop : 0;
    const double before = earlier->score.value;
    std::optional<double> margin = margin_of_change(earlier->score, factor, score);
    // An error has no bound, and one wild output would bring a margin wide enough to excuse it.
    if (margin && !metric.is_fraction)
        margin = std::min(*margin, 2 * earlier->score.margin.value_or(0));
    return {{&metric, score, metric.is_fraction ? before - drop : factor * before + drop,
             fmt::format(" ({} has {})", earlier->name, format_score(metric, before)), margin,
             !floor}};
}

/// The source keeps all of its own decisions, and agrees with itself.
std::vector<Demand> demands_without_targets(const std::optional<AccuracyFloor>& floor,
                                            const Fidelity& fidelity) {
    const double limit = !floor            ? default_share_kept
                         : floor->relative ? 1 - floor->value
                                           : floor->value;
    std::vector<Demand> demands;
    if (const auto& kept = fidelity.decisions_kept)
        demands.push_back({&decisions_metric, *kept, limit, "", kept->margin});
    if (const auto& agreement = fidelity.undecided_agreement) {
        demands.push_back({&agreement_metric, *agreement, limit,
                           demands.empty() ? "" : " (of an output whose decisions are unknown)",
                           agreement->margin});
    }
    return demands;
}

std::string demand_text(const Demand& demand, bool is_default) {
    const Metric& metric = *demand.metric;
    return fmt::format("{} is {}, and {}accuracy_floor asks for {} or {}{}", metric.name,
                       format_with_margin(metric, demand.score), is_default ? "the default " : "",
                       format_score(metric, std::max(demand.limit, 0.0)),
                       metric.is_fraction ? "more" : "less", demand.origin);
}

std::string loss_text(const Demand& demand, const RunReport& report) {
    const Metric& metric = *demand.metric;
    if (metric == decisions_metric) {
        return fmt::format("the export changes {} of the source's decisions\n  ",
                           format_percent(1 - demand.score.value));
    }
    if (metric == agreement_metric)
        return "its outputs have strayed from the source's: one that ignores its input has 0%\n  ";
    const std::optional<EarlierModel> earlier = earlier_model(report);
    if (!earlier) return "";
    return fmt::format("that is {} against {}\n  ",
                       format_change(metric, demand.score.value - earlier->score.value),
                       earlier->name);
}

/// Blames the first step of the run after which the score was too low for good.
std::string_view remedy_for(const Demand& demand, const Config& config, const RunReport& report) {
    const auto meets = [&](const Scores& scores) {
        return demand.met_by(demand.metric->of(scores).value_or(demand.limit));
    };
    const bool floats_were_better =
        report.float_scores &&
        demand.metric->loss(demand.metric->of(*report.float_scores).value_or(0),
                            demand.score.value) > 0;
    if (floats_were_better && meets(*report.float_scores)) {
        return "int8 lost it: calibrate on more samples like those that the model will see, keep "
               "export.per_channel on, or leave out export.quantize";
    }
    const auto pruning = config.first_pruning_stage();
    if (!pruning || (*pruning > 0 && !meets(report.stages[*pruning - 1].result.scores))) {
        return !starts_untrained(config)
                   ? "training lost it: try a tenth of optimizer.lr, and check data.mean "
                     "and data.std"
                   : "train for longer, or at another optimizer.lr";
    }
    return "try a lower sparsity target, a longer stage or a tenth of optimizer.lr; `espalier "
           "sensitivity` shows which layers to exclude";
}

/// What is wrong with an export that meets its demands, and the remedy, if its score is no proof.
std::optional<std::pair<std::string, std::string>> hidden_ruin(const Config& config,
                                                               const RunReport& report,
                                                               const Demand& demand,
                                                               bool unlabelled) {
    if (!report.fidelity) return std::nullopt;
    const Fidelity& fidelity = *report.fidelity;
    if (unlabelled && fidelity.one_class_output) {
        return {
            {fmt::format(
                 "there are too few decisions to judge by: the source's output '{}' has one "
                 "class throughout the test data, which any model could keep",
                 *fidelity.one_class_output),
             "use samples that hold what the model is to find, and check data.mean and data.std; "
             "if the output holds no classes, set model.task: values"}};
    }
    if (config.accuracy_floor) return std::nullopt;
    // Training on targets may change decisions for the better, or change very many of them.
    const bool overlap_counts =
        unlabelled || (*report.metric == accuracy_metric &&
                       decisions_metric.of(report.scores) >= default_share_kept &&
                       demand.score.value < earlier_model(report)->score.value);
    if (overlap_counts && fidelity.overlap < least_overlap) {
        return {
            {fmt::format("the export loses the rarer classes: over all classes, its decisions "
                         "overlap the source's by {}, and the default accuracy_floor asks for {}",
                         format_percent(fidelity.overlap), format_percent(least_overlap)),
             std::string(remedy_for(demand, config, report))}};
    }
    const std::optional<Score>& guessed = fidelity.guessed_agreement;
    if (!unlabelled || !guessed || guessed->value >= least_guessed_agreement) return std::nullopt;
    return {{fmt::format("agreement is {}, and the output is only guessed to hold class scores",
                         format_with_margin(agreement_metric, *guessed)),
             "if only its top class counts, set model.task: classes; otherwise " +
                 std::string(remedy_for(demand, config, report))}};
}

void doubt(const Demand& demand, const RunReport& report, std::vector<std::string>& warnings) {
    if (demand.margin && demand.shortfall(demand.score.value) + *demand.margin <= 0) return;
    warnings.push_back(fmt::format(
        "with {} test sample{}, {} may well be on the wrong side of its floor\n"
        "  test on more, to be sure",
        format_count(report.samples), report.samples == 1 ? "" : "s", demand.metric->name));
}

void doubt(const Fidelity& fidelity, const Demand& demand, std::vector<std::string>& warnings) {
    if (fidelity.samples_alike) {
        warnings.emplace_back(
            "an output of the source is the same for every test sample, so its scores say little\n"
            "  test on samples that differ");
    }
    if (fidelity.guessed_agreement && !demand.met_by(fidelity.guessed_agreement->value)) {
        warnings.push_back(fmt::format(
            "the output is taken for class scores, and its values have only {} agreement\n"
            "  set model.task to classes if only the top class counts, or else to values",
            format_percent(fidelity.guessed_agreement->value)));
    }
}

/// Where one class fills the data, or the source is at chance, a ruined model loses little.
void doubt_targets(const RunReport& report, std::vector<std::string>& warnings) {
    const std::optional<double> kept = decisions_metric.of(report.scores);
    if (kept.value_or(1) >= default_share_kept) return;
    warnings.push_back(
        fmt::format("the export keeps only {} of the source's decisions, though its {} passes\n"
                    "  check that the source scores as you expect on this data",
                    format_percent(*kept), report.metric->name));
}

}  // namespace

void check_floor_can_be_judged(const RunPlan& plan) {
    const Config& config = plan.config;
    if (!config.accuracy_floor || config.accuracy_floor->off) return;
    const AccuracyFloor& floor = *config.accuracy_floor;
    const std::string& place = config.places.accuracy_floor;
    const bool unlabelled = plan.test && plan.test->target_kind() == TargetKind::none;
    if (!config.data || (unlabelled && !plan.train)) {
        throw InputError(
            "{}: accuracy_floor is given, and the run has nothing to score\n  add `data` that has "
            "targets",
            place);
    }
    if (floor.relative && !will_have_earlier_model(config)) {
        throw InputError(
            "{}: accuracy_floor.drop needs a trained model from before pruning or int8, and the "
            "run has none\n"
            "  give the lowest score that passes, as in `accuracy_floor: 0.89`",
            place);
    }
    if (!plan.test || plan.test->target_kind() == TargetKind::values) return;
    if (floor.relative ? floor.value >= 1 : floor.value > 1) {
        throw InputError(
            "{}: accuracy_floor has {}, and the run's score is a fraction\n  write {:g} or {:g}%",
            place, floor.value, floor.value / 100, floor.value);
    }
}

FloorVerdict judge_floor(const Config& config, const RunReport& report) {
    const std::optional<AccuracyFloor>& floor = config.accuracy_floor;
    const bool changes_the_model = config.exported.quantizes() || config.first_pruning_stage() ||
                                   std::ranges::any_of(config.stages, &StageSettings::trains);
    if (report.metric == nullptr || (floor ? floor->off : !changes_the_model)) return {};
    bool unlabelled = *report.metric == decisions_metric || *report.metric == agreement_metric;
    std::vector<Demand> demands;
    if (!unlabelled) {
        demands = demands_with_targets(floor, report);
        // A source that has not 5 points to lose cannot fail by its targets.
        unlabelled = !floor && !demands.empty() && report.metric->is_fraction &&
                     demands[0].limit <= 0 && report.fidelity && !config.learns_from_targets();
    }
    if (unlabelled) demands = demands_without_targets(floor, *report.fidelity);
    if (demands.empty()) return {};

    FloorVerdict verdict{Check{"accuracy floor"}};
    Check& check = *verdict.check;
    for (const Demand& demand : demands) {
        if (demand.met_by(demand.score.value)) continue;
        check.detail = demand_text(demand, !floor);
        verdict.advice =
            loss_text(demand, report) + std::string(remedy_for(demand, config, report));
        return verdict;
    }
    if (const auto fault = hidden_ruin(config, report, demands[0], unlabelled)) {
        std::tie(check.detail, verdict.advice) = *fault;
        return verdict;
    }
    check.passed = true;
    for (const Demand& demand : demands) {
        check.detail += (check.detail.empty() ? "" : "; ") + demand_text(demand, !floor);
        doubt(demand, report, verdict.warnings);
    }
    if (unlabelled) doubt(*report.fidelity, demands[0], verdict.warnings);
    if (!unlabelled && !config.learns_from_targets()) doubt_targets(report, verdict.warnings);
    return verdict;
}

}  // namespace espalier
