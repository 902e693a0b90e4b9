#include "pipeline/compress/judge.h"

#include <algorithm>
#include <cmath>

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

}  // namespace

Judge::Judge(const SearchSetting& setting, const Dataset& data, Engine& engine,
             CommandObserver& observer)
    : setting_(setting),
      data_(data),
      engine_(engine),
      observer_(observer),
      source_(scores_of(setting.plan.source(), "your model")),
      metric_(leading_metric(source_)) {
    if (metric_ == nullptr) {
        check_decisions();
        return;
    }
    if (const auto warning = chance_warning(setting.plan.graph, source_))
        throw InputError("{}\n  to go without the labels, add --set data.format=images", *warning);
    measure_ = *metric_ == rmse_metric      ? "RMSE, each a hundredth of the source's"
               : *metric_ == command_metric ? "your own score"
                                            : metric_->name;
}

void Judge::check_decisions() {
    const Graph& source = setting_.plan.source();
    const Fidelity fidelity = measure_fidelity(engine_, source, data_, followed(), observer_);
    if (fidelity.has_too_few_boxes())
        throw InputError("{}\n  {}", too_few_boxes_text(*fidelity.boxes), more_boxes_advice);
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

Scores Judge::scores_of(const Graph& model, std::string_view name) const {
    if (setting_.config.score)
        return {.command = score_by_command(setting_.config, model, name, observer_)};
    return evaluate(engine_, model, data_, setting_.plan.detector, observer_);
}

Judgement Judge::of(const Graph& model) const {
    if (metric_ == nullptr) return estimate(model);
    const Score& before = *(source_.*metric_->field);
    const Score after = (scores_of(model, "a trial").*metric_->field).value();
    return {scaled(difference(before, after), points_a_unit(*metric_, before.value))};
}

Judgement Judge::estimate(const Graph& model) const {
    const Fidelity fidelity = measure_fidelity(engine_, model, data_, followed(), observer_);
    std::optional<Score> drop;
    if (fidelity.decisions_kept) drop = expected_drop(engine_, model, data_, followed(), observer_);
    const std::optional<Score>& agreement =
        drop ? fidelity.undecided_agreement : fidelity.agreement;
    if (agreement && (!drop || 1 - agreement->value > drop->value))
        drop = Score{1 - agreement->value, agreement->margin};
    return {scaled(drop.value(), points_in_one), is_under_default_floor(fidelity)};
}

}  // namespace espalier
