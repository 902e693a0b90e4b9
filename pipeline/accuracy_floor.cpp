#include "pipeline/accuracy_floor.h"

#include <utility>

#include "base/error.h"
#include "pipeline/score_text.h"
#include "trainer/evaluate.h"

namespace espalier {
namespace {

/// Whether `before_pruning` will find any.
bool will_have_dense_scores(const Config& config) {
    const auto pruning = config.first_pruning_stage();
    return pruning ? *pruning > 0 || config.model->from : config.exported.quantizes();
}

}  // namespace

DenseBaseline before_pruning(const Config& config, const RunReport& report) {
    const auto pruning = config.first_pruning_stage();
    if (!pruning) return {report.float_scores.value_or(Scores{})};
    DenseBaseline dense;
    for (const EpochRecord& record : report.tests) {
        if (std::cmp_less(record.stage, *pruning) || (record.epoch == 0 && config.model->from))
            dense = {record.scores, record.sparsity};
    }
    return dense;
}

void check_floor_can_be_judged(const RunPlan& plan) {
    const Config& config = plan.config;
    if (!config.accuracy_floor) return;
    const AccuracyFloor& floor = *config.accuracy_floor;
    const std::string& place = config.places.accuracy_floor;
    const bool unlabelled = plan.test && plan.test->target_kind() == TargetKind::none;
    if (!config.data || (unlabelled && !plan.train)) {
        throw InputError(
            "{}: accuracy_floor is given, and the run has nothing to score\n  add `data` that has "
            "targets",
            place);
    }
    if (floor.relative && !will_have_dense_scores(config)) {
        throw InputError(
            "{}: accuracy_floor.drop needs a trained model from before pruning or int8, and the "
            "run has none\n"
            "  give the lowest score that passes, as in `accuracy_floor: 0.89`",
            place);
    }
    if (!plan.test) return;
    const Metric& metric = own_metric(plan.test->target_kind());
    if (metric.is_fraction && (floor.relative ? floor.value >= 1 : floor.value > 1)) {
        throw InputError("{}: accuracy_floor has {}, and {} is a fraction\n  write {:g} or {:g}%",
                         place, floor.value, metric.name, floor.value / 100, floor.value);
    }
}

Check judge_floor(const AccuracyFloor& floor, const RunReport& report) {
    // A count of samples divided by their number is seldom just the decimal that it prints as.
    constexpr double noise = 1e-12;
    const Metric& metric = *report.metric;
    const double score = (report.scores.*metric.field).value();
    double limit = floor.value;
    std::string origin;
    if (floor.relative) {
        // Where there are no targets the dense model is the reference, and agrees with itself.
        const double dense = metric.field == &Scores::agreement
                                 ? 1
                                 : (report.dense.value().scores.*metric.field).value();
        limit = metric.is_fraction ? dense - floor.value : dense + floor.value;
        origin = fmt::format(" (the dense model has {})", format_score(metric, dense));
    }
    const bool passed = metric.loss(limit, score) <= noise;
    return {"accuracy floor", passed,
            fmt::format("{} is {}, and accuracy_floor asks for {} or {}{}", metric.name,
                        format_score(metric, score), format_score(metric, limit),
                        metric.is_fraction ? "more" : "less", origin)};
}

}  // namespace espalier
