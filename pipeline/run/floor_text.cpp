#include "pipeline/run/floor_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/model/model_classes.h"
#include "pipeline/report/score_text.h"

namespace espalier {
namespace {

std::string origin_text(const Demand& demand) {
    if (demand.origin == Demand::fixed) return "";
    if (demand.origin == Demand::undecided_output)
        return " (of an output whose decisions are unknown)";
    return fmt::format(" ({} has {})", demand.earlier->name,
                       format_score(*demand.metric, demand.earlier->score.value));
}

std::string demands_text(const FloorVerdict& verdict, const Config& config) {
    std::vector<std::string> parts;
    for (const Demand& demand : verdict.demands) {
        const Metric& metric = *demand.metric;
        parts.push_back(fmt::format(
            "{} is {}, and {}accuracy_floor asks for {} or {}{}", metric.name,
            format_with_margin(metric, demand.score), config.accuracy_floor ? "" : "the default ",
            format_score(metric,
                         metric == command_metric ? demand.limit : std::max(demand.limit, 0.0)),
            metric.more_is_better ? "more" : "less", origin_text(demand)));
    }
    return fmt::to_string(fmt::join(parts, "; "));
}

std::string loss_text(const FloorVerdict& verdict) {
    const Demand& demand = verdict.demands[0];
    const Metric& metric = *demand.metric;
    if (metric == new_boxes_metric)
        return "the export finds many boxes that the source does not\n  ";
    if (metric == decisions_metric) {
        return fmt::format("the export changes {} of the source's decisions\n  ",
                           format_percent(1 - demand.score.value));
    }
    if (metric == agreement_metric)
        return "its outputs have strayed from the source's: one that ignores its input has 0%\n  ";
    if (!demand.earlier) return "";
    return fmt::format("that is {} against {}\n  ",
                       format_change(metric, demand.score.value - demand.earlier->score.value),
                       demand.earlier->name);
}

std::string remedy_for(FloorVerdict::Culprit culprit, const Config& config) {
    if (culprit == FloorVerdict::source) {
        return "the model as loaded misses that floor too: check data.mean, data.std and "
               "data.channels, and that the labels are its classes";
    }
    if (culprit == FloorVerdict::rounding && config.exported.in_halves())
        return "halves lost it, perhaps to an activation over 65,504: leave out export.half";
    if (culprit == FloorVerdict::rounding && config.trains_in_int8()) {
        return fmt::format(
            "stage '{}' lost it: try lr: auto there, or lr: 0 to see what calibration alone keeps",
            config.stages.back().name);
    }
    if (culprit == FloorVerdict::rounding) {
        return "int8 lost it: calibrate on more samples like those that the model will see, keep "
               "export.per_channel on, add a stage with quantize: int8, or leave out "
               "export.quantize";
    }
    const auto refits = [](const StageSettings& stage) { return stage.refit.has_value(); };
    if (culprit == FloorVerdict::pruning && std::ranges::any_of(config.stages, refits)) {
        return fmt::format(
            "prune less, give more samples like those that the model will see, {}or train after "
            "the refitting, as docs/reference/refit.md shows",
            config.exported.quantizes() && !config.trains_in_int8() ? "leave out export.quantize, "
                                                                    : "");
    }
    if (culprit == FloorVerdict::pruning) {
        return "try a lower sparsity target, a longer stage or a tenth of optimizer.lr; `espalier "
               "sensitivity` shows which layers to exclude";
    }
    if (starts_untrained(config)) return "train for longer, or at another optimizer.lr";
    return "training lost it: try a tenth of optimizer.lr, and check data.mean and data.std";
}

struct FaultText {
    std::string detail;
    std::string advice;
};

FaultText fault_text(const FloorVerdict& verdict, const Config& config, const RunReport& report) {
    const std::string remedy = remedy_for(verdict.culprit, config);
    if (verdict.fault == FloorVerdict::demand_unmet)
        return {demands_text(verdict, config), loss_text(verdict) + remedy};
    const Fidelity& fidelity = *report.fidelity;
    if (verdict.fault == FloorVerdict::too_few_boxes)
        return {too_few_boxes_text(*fidelity.boxes), std::string(more_boxes_advice)};
    if (verdict.fault == FloorVerdict::one_class) {
        return {
            fmt::format("there are too few decisions to judge by: the source's output '{}' has one "
                        "class throughout the test data, which any model could keep",
                        *fidelity.one_class_output),
            "use samples that hold what the model is to find, and check data.mean and data.std; "
            "if the output holds no classes, set model.task: values"};
    }
    if (verdict.fault == FloorVerdict::rarer_classes_lost) {
        return {
            fmt::format("the export loses the rarer classes: over all classes, its decisions "
                        "overlap the source's by {}, and the default accuracy_floor asks for {}",
                        format_percent(fidelity.overlap), format_percent(least_overlap)),
            remedy};
    }
    return {fmt::format("agreement is {}, and the output is only guessed to hold class scores",
                        format_with_margin(agreement_metric, *fidelity.guessed_agreement)),
            "if only its top class counts, set model.task: classes; otherwise " + remedy};
}

std::vector<std::string> doubts_about(const FloorVerdict& verdict, const RunReport& report) {
    std::vector<std::string> doubts;
    for (const Demand& demand : verdict.demands) {
        if (demand.surely_met() || *demand.metric == command_metric) continue;
        doubts.push_back(fmt::format(
            "with {} test sample{}, {} may well be on the wrong side of its floor\n"
            "  test on more, to be sure",
            format_count(report.samples), report.samples == 1 ? "" : "s", demand.metric->name));
    }
    if (verdict.samples_alike) {
        doubts.emplace_back(
            "an output of the source is the same for every test sample, so its scores say little\n"
            "  test on samples that differ");
    }
    if (verdict.guessed_values_stray) {
        doubts.push_back(fmt::format(
            "the output is taken for class scores, and its values have only {} agreement\n"
            "  set model.task to classes if only the top class counts, or else to values",
            format_percent(report.fidelity->guessed_agreement->value)));
    }
    if (verdict.decisions_changed) {
        doubts.push_back(
            fmt::format("the export keeps only {} of the source's decisions, though its {} passes\n"
                        "  check that the source scores as you expect on this data",
                        format_percent(report.scores.decisions_kept->value), report.metric->name));
    }
    if (verdict.many_new_boxes) {
        doubts.push_back(fmt::format(
            "the export finds {} boxes that the source does not, though its {} passes\n"
            "  look at them in report.html; it may need a higher threshold than the source",
            format_count(report.fidelity->boxes->added), report.metric->name));
    }
    if (verdict.few_boxes) {
        doubts.push_back(fmt::format(
            "the source finds only {} objects in the test data, so its scores say little\n  {}",
            report.fidelity->boxes->source, more_boxes_advice));
    }
    return doubts;
}

}  // namespace

FloorText floor_text(const FloorVerdict& verdict, const Config& config, const RunReport& report) {
    const std::string name = "accuracy floor";
    if (verdict.fault == FloorVerdict::none)
        return {.check = {name, true, demands_text(verdict, config)},
                .warnings = doubts_about(verdict, report)};
    const FaultText fault = fault_text(verdict, config, report);
    return {
        {name, false, fault.detail},
        fmt::format(
            "{}: {}\n  {}\n  the model is saved all the same; to accept such a model, set a lower "
            "accuracy_floor, or none",
            config.accuracy_floor ? config.places.accuracy_floor : config.places.file, fault.detail,
            fault.advice)};
}

}  // namespace espalier
