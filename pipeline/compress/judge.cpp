#include "pipeline/compress/judge.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/model/score_command.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/accuracy_floor.h"
#include "trainer/score/expected_drop.h"

namespace espalier {
namespace {

constexpr double points_in_one = 100;

/// How many points one unit of the score is. An error has no natural scale, so a point of it is a
/// hundredth of the source's.
double points_a_unit(const Metric& metric, double source) {
    if (metric == rmse_metric) return -points_in_one / std::max(source, 1e-30);
    return metric == command_metric && std::abs(source) > 1 ? 1 : points_in_one;
}

/// A model whose outputs overflow has lost everything.
Judgement or_all_lost(const Judgement& judged) {
    return std::isfinite(judged.drop.value) ? judged : Judgement{{points_in_one, 0}, 0};
}

}  // namespace

Judge::Judge(const SearchSetting& setting, const Dataset& data, Engine& engine,
             CommandObserver& observer)
    : setting_(setting),
      data_(data),
      engine_(engine),
      source_(scores_of(setting.plan.source(), "your model", observer)),
      metric_(leading_metric(source_)) {
    if (metric_ == nullptr) {
        check_decisions(observer);
        return;
    }
    if (const auto warning = chance_warning(setting.plan.graph, source_))
        throw InputError("{}\n  to go without the labels, add --set data.format=images", *warning);
    measure_ = *metric_ == rmse_metric ? "RMSE, each a hundredth of the source's"
               : *metric_ == command_metric
                   ? fmt::format("your own score, each {:g} of it",
                                 1 / points_a_unit(*metric_, source_.command->value))
                   : std::string(metric_->name);
}

void Judge::check_decisions(Observer& observer) {
    const Graph& source = setting_.plan.source();
    const Fidelity fidelity = measure_fidelity(engine_, source, data_, followed(), observer);
    if (fidelity.has_too_few_boxes()) {
        throw InputError(
            "the model finds {} boxes in a part of {} held-out pictures, and it takes {} to judge "
            "by\n"
            "  give more pictures that hold what it is to find, best in a test/ beside train/; or "
            "check --mean, --std and data.channels",
            fidelity.boxes->source, data_.size(), fewest_boxes);
    }
    if (fidelity.one_class_output || fidelity.samples_alike) {
        throw InputError(
            "the model gives one answer throughout, so these samples cannot show that it still "
            "works\n"
            "  check --mean and --std, and use more varied samples");
    }
    const auto is_map = [&](const std::string& output) {
        return plane_size(infer_shapes(source, data_.input_shapes(1)).at(output)) > 1;
    };
    const Metric& decided = fidelity.boxes                                ? map50_metric
                            : std::ranges::any_of(source.outputs, is_map) ? mean_iou_metric
                                                                          : accuracy_metric;
    measure_ =
        !fidelity.decisions_kept ||
                (fidelity.undecided_agreement && source.outputs.size() == 1 && !fidelity.boxes)
            ? "agreement with the source's outputs"
            : fmt::format(
                  "{}, estimated with no labels{}", decided.name,
                  fidelity.undecided_agreement ? ", or of agreement if that loses more" : "");
}

std::string Judge::source_text() const {
    return metric_ == nullptr ? "" : format_with_margin(*metric_, *(source_.*metric_->field));
}

Followed Judge::followed() const {
    return {&setting_.plan.source(), setting_.config.model->task, true, setting_.plan.detector};
}

Scores Judge::scores_of(const Graph& model, std::string_view name,
                        CommandObserver& observer) const {
    if (setting_.config.score)
        return {.command = score_by_command(setting_.config, model, name, observer)};
    return evaluate(*engine_to_score(model, engine_), model, data_, setting_.plan.detector,
                    observer);
}

Judgement Judge::of(const Graph& model, CommandObserver& observer) const {
    if (metric_ == nullptr) return estimate(model, observer);
    const Score& before = *(source_.*metric_->field);
    const Score after = (scores_of(model, "a trial", observer).*metric_->field).value();
    Score drop = scaled(difference(before, after), points_a_unit(*metric_, before.value));
    // Where none of n answers has changed, up to 3 in n of all might.
    if (*metric_ == accuracy_metric) widen(drop, 3);
    return or_all_lost({drop});
}

Judgement Judge::estimate(const Graph& model, Observer& observer) const {
    const std::shared_ptr<Engine> engine = engine_to_score(model, engine_);
    const Fidelity fidelity = measure_fidelity(*engine, model, data_, followed(), observer);
    std::optional<Score> drop;
    if (fidelity.decisions_kept) drop = expected_drop(*engine, model, data_, followed(), observer);
    const std::optional<Score>& agreement =
        drop ? fidelity.undecided_agreement : fidelity.agreement;
    if (agreement && (!drop || 1 - agreement->value > drop->value))
        drop = Score{1 - agreement->value, agreement->margin};
    Judgement judged{scaled(drop.value(), points_in_one), share_kept(fidelity)};
    // A sample that was not drawn could have been the one doubtful decision that changed.
    widen(judged.drop, 0.25);
    return or_all_lost(judged);
}

void Judge::widen(Score& drop, double samples) const {
    drop.margin = std::max(drop.margin.value_or(0), points_in_one * samples / real(data_.size()));
}

std::optional<AccuracyFloor> Judge::floor_for(const SearchGoal& goal) const {
    if (!goal.max_drop) return std::nullopt;
    if (metric_ == nullptr) {
        if (least_kept(goal) == default_share_kept) return std::nullopt;
        return AccuracyFloor{least_kept(goal)};
    }
    constexpr double most_under_default = 2.5;
    if ((*metric_ == accuracy_metric || *metric_ == mean_iou_metric) &&
        *goal.max_drop <= most_under_default)
        return std::nullopt;
    const double drop =
        2 * *goal.max_drop / std::abs(points_a_unit(*metric_, *metric_->of(source_)));
    return AccuracyFloor{metric_->is_fraction ? std::min(drop, 0.99) : drop, true};
}

double least_kept(const SearchGoal& goal) {
    constexpr double changed_a_point = 0.04;
    return std::clamp(1 - changed_a_point * goal.max_drop.value_or(0), 0.5, default_share_kept);
}

}  // namespace espalier
