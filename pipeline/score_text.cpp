#include "pipeline/score_text.h"

#include <fmt/format.h>

namespace espalier {

std::string format_score(const Metric& metric, std::optional<double> score) {
    if (!score) return "-";
    return metric.is_fraction ? format_percent(*score, 2) : fmt::format("{:.4g}", *score);
}

std::string format_change(const Metric& metric, double change) {
    return metric.is_fraction ? fmt::format("{:+.2f} points", change * 100)
                              : fmt::format("{:+.2g}", change);
}

std::string scores_text(const Scores& scores) {
    std::vector<std::string> parts;
    for (const Metric& metric : all_metrics) {
        if (scores.*metric.field)
            parts.push_back(
                fmt::format("{} {}", metric.name, format_score(metric, scores.*metric.field)));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<TableRow> score_rows(const Scores& dense, const Scores& pruned) {
    std::vector<TableRow> rows;
    for (const Metric& metric : all_metrics) {
        const std::optional<double> before = dense.*metric.field;
        const std::optional<double> after = pruned.*metric.field;
        if (!after) continue;
        rows.push_back({std::string(metric.name), format_score(metric, before),
                        format_score(metric, after),
                        before ? format_change(metric, *after - *before) : ""});
    }
    return rows;
}

}  // namespace espalier
