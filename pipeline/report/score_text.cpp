#include "pipeline/report/score_text.h"

#include <fmt/format.h>

namespace espalier {
namespace {

std::string list_scores(const Scores& scores, bool with_margins) {
    std::vector<std::string> parts;
    for (const Metric& metric : all_metrics) {
        const std::optional<Score>& score = scores.*metric.field;
        if (!score) continue;
        parts.push_back(fmt::format("{} {}", metric.name,
                                    with_margins ? format_with_margin(metric, *score)
                                                 : format_score(metric, score->value)));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string fidelity_note(const Scores& scores) {
    std::vector<std::string_view> lines;
    if (scores.new_boxes) {
        lines.emplace_back(
            "decisions kept is the share of the source's boxes that are still found, and new boxes "
            "are counted against the same number");
    } else if (scores.decisions_kept) {
        lines.emplace_back(
            "decisions kept is the share of the source's classes that are still given");
    }
    if (scores.agreement) {
        lines.emplace_back(
            "agreement is 100% for the source's outputs, and 0% for a model that ignores its "
            "input; it is not mAP");
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

std::string detector_note(const Detector& detector) {
    return fmt::format(
        "{} layout {}, with threshold {:g}{}{}",
        detector.inferred ? "the model is a detector: inferred" : "the model's boxes are read by",
        detector_layout_names.of(detector.layout), detector.threshold,
        detector.iou ? fmt::format(" and iou {:g}", *detector.iou) : "",
        detector.inferred ? "; model.detector sets others" : "");
}

std::string boxes_text(const BoxCounts& boxes) {
    return fmt::format("boxes: the source finds {}; {} kept, {} lost, {} new",
                       format_count(boxes.source), format_count(boxes.kept),
                       format_count(boxes.source - boxes.kept), format_count(boxes.added));
}

std::string too_few_boxes_text(const BoxCounts& boxes) {
    return fmt::format(
        "there are too few objects to judge by: the source finds {} in the test data, and it takes "
        "{}",
        boxes.source, fewest_boxes);
}

std::string format_score(const Metric& metric, std::optional<double> score) {
    if (!score) return "-";
    return metric.is_fraction ? format_percent(*score, 2)
                              : fmt::format("{:.{}g}", *score, metric == command_metric ? 6 : 4);
}

std::string format_with_margin(const Metric& metric, const Score& score) {
    if (metric == command_metric) return format_score(metric, score.value);
    const std::string margin = !score.margin        ? "?"
                               : metric.is_fraction ? fmt::format("{:.2f}", 100 * *score.margin)
                                                    : fmt::format("{:.2g}", *score.margin);
    return fmt::format("{} \u00b1 {}", format_score(metric, score.value), margin);
}

std::string format_change(const Metric& metric, double change) {
    return metric.is_fraction ? fmt::format("{:+.2f} points", change * 100)
                              : fmt::format("{:+.2g}", change);
}

std::string scores_text(const Scores& scores) {
    return list_scores(scores, false);
}

std::string scores_with_margins(const Scores& scores, std::int64_t samples) {
    if (samples == 0) return list_scores(scores, true);
    return fmt::format("{} on {} test sample{}", list_scores(scores, true), format_count(samples),
                       samples == 1 ? "" : "s");
}

std::vector<TableRow> score_rows(const Scores& dense, const Scores& pruned) {
    std::vector<TableRow> rows;
    for (const Metric& metric : all_metrics) {
        const std::optional<double> before = metric.of(dense);
        const std::optional<double> after = metric.of(pruned);
        if (!after) continue;
        rows.push_back({std::string(metric.name), format_score(metric, before),
                        format_score(metric, after),
                        before ? format_change(metric, *after - *before) : ""});
    }
    return rows;
}

}  // namespace espalier
