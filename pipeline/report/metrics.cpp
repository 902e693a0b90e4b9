#include "pipeline/report/metrics.h"

#include <fmt/core.h>

#include <cmath>

namespace espalier {
namespace {

/// Quotes what needs it. A spreadsheet would run text that starts like a formula, so that gets the
/// apostrophe with which spreadsheets mark text.
std::string text_field(std::string text) {
    if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
    if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

std::string number_field(std::optional<double> value) {
    return value ? fmt::format("{:.6g}", *value) : "";
}

}  // namespace

std::string metrics_csv(const std::vector<Stage>& stages, const std::vector<EpochRecord>& history) {
    std::string csv =
        "stage,epoch,iteration,loss,lr,accuracy,sparsity,mean_iou,rmse,agreement,decisions_kept,"
        "new_boxes,map50,map\n";
    for (const EpochRecord& record : history) {
        const auto score = [&](const Metric& metric) {
            return number_field(metric.of(record.scores));
        };
        csv += fmt::format(
            "{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n",
            text_field(stages.at(record.stage).settings.name), record.epoch, record.iteration,
            std::isnan(record.loss) ? "" : number_field(record.loss), number_field(record.rate),
            score(accuracy_metric), number_field(record.sparsity), score(mean_iou_metric),
            score(rmse_metric), score(agreement_metric), score(decisions_metric),
            score(new_boxes_metric), score(map50_metric), score(map_metric));
    }
    return csv;
}

}  // namespace espalier
