#include "cli/scores.h"

#include <fmt/format.h>

#include <array>

namespace espalier {
namespace {

struct Metric {
    std::string_view name;
    std::optional<double> Scores::*field;
    bool is_fraction = true;

    std::string text(const Scores& scores) const {
        const std::optional<double>& value = scores.*field;
        if (!value) return "-";
        return is_fraction ? format_percent(*value, 2) : fmt::format("{:.4g}", *value);
    }

    std::string change(const Scores& before, const Scores& after) const {
        if (!(before.*field)) return "";
        const double difference = *(after.*field) - *(before.*field);
        return is_fraction ? fmt::format("{:+.2f} points", difference * 100)
                           : fmt::format("{:+.2g}", difference);
    }
};

constexpr std::array metrics{
    Metric{"accuracy", &Scores::accuracy}, Metric{"mean IoU", &Scores::mean_iou},
    Metric{"RMSE", &Scores::rmse, false}, Metric{"agreement", &Scores::agreement}};

}  // namespace

std::string scores_text(const Scores& scores) {
    std::vector<std::string> parts;
    for (const Metric& metric : metrics) {
        if (scores.*metric.field)
            parts.push_back(fmt::format("{} {}", metric.name, metric.text(scores)));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<TableRow> score_rows(const Scores& dense, const Scores& pruned) {
    std::vector<TableRow> rows;
    for (const Metric& metric : metrics) {
        if (!(pruned.*metric.field)) continue;
        rows.push_back({std::string(metric.name), metric.text(dense), metric.text(pruned),
                        metric.change(dense, pruned)});
    }
    return rows;
}

}  // namespace espalier
