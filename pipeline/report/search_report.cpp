#include "pipeline/report/search_report.h"

#include <fmt/core.h>

namespace espalier {

std::string format_drop(const Score& drop) {
    return fmt::format("{:.2f}{}", drop.value,
                       drop.margin ? fmt::format(" ± {:.2f}", *drop.margin) : "");
}

std::string describe_result(const Trial& trial) {
    if (!trial.drop) return "its training diverged";
    return fmt::format("loses {} points; {}", format_drop(*trial.drop),
                       trial.speed ? fmt::format("{} ms, {:.2f}x the source's speed",
                                                 format_ms(trial.speed->ms), trial.speed->speedup)
                                   : format_percent(trial.work, 0) + " of the multiply-adds");
}

std::vector<TableRow> trial_rows(const SearchReport& search) {
    std::vector<TableRow> rows{{"trial", "points lost", "ms", "speed", "multiply-adds", "recipe"}};
    for (std::size_t i = 0; i < search.trials.size(); ++i) {
        const auto& [description, drop, speed, work, seconds] = search.trials[i];
        rows.push_back({fmt::format("{}{}", i == search.chosen ? "chosen: " : "", i),
                        drop ? format_drop(*drop) : "diverged", speed ? format_ms(speed->ms) : "-",
                        speed ? fmt::format("{:.2f}x", speed->speedup) : "-",
                        format_percent(work, 0), description});
    }
    return rows;
}

}  // namespace espalier
