#include "pipeline/metrics.h"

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

}  // namespace

std::string metrics_csv(const std::vector<Stage>& stages, const std::vector<EpochRecord>& history) {
    std::string csv = "stage,epoch,iteration,loss,lr,accuracy,sparsity\n";
    for (const EpochRecord& record : history) {
        csv += fmt::format("{},{},{},{},{:.6g},{:.6g},{:.6g}\n",
                           text_field(stages.at(record.stage).settings.name), record.epoch,
                           record.iteration,
                           std::isnan(record.loss) ? "" : fmt::format("{:.6g}", record.loss),
                           record.rate, record.accuracy, record.sparsity);
    }
    return csv;
}

}  // namespace espalier
