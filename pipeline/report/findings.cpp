#include "pipeline/report/findings.h"

#include <fmt/core.h>

#include <algorithm>

namespace espalier {
namespace {

void add_board_findings(const BoardResult& board, std::vector<Finding>& findings) {
    const std::string on =
        fmt::format("on {}{}", board.label(), board.emulated ? " (emulated)" : "");
    if (board.measured.shapes.empty()) {
        findings.push_back(
            {Finding::unchecked, fmt::format("nothing was run {}; its file is written", on)});
        return;
    }
    for (const Check& check : board.checks) {
        if (check.passed) findings.push_back({Finding::ok, on + ", " + check.detail});
    }
    if (board.measured.engine == EngineKind::command)
        findings.push_back({Finding::unchecked, "the outputs " + on});
}

}  // namespace

std::vector<Finding> findings_of(const RunReport& report) {
    std::vector<Finding> findings;
    findings.reserve(report.failures.size());
    for (const std::string& failure : report.failures)
        findings.push_back({Finding::failed, failure});
    for (const Check& check : report.search ? report.search->checks : std::vector<Check>{}) {
        if (check.passed) findings.push_back({Finding::ok, check.detail});
    }
    if (!report.accuracy_floor && !report.search) {
        findings.push_back({Finding::unchecked, "the score, which has no floor in this run"});
    } else if (report.accuracy_floor && report.accuracy_floor->passed) {
        findings.push_back({Finding::ok, report.accuracy_floor->detail});
    }
    for (const BoardResult& board : report.boards) add_board_findings(board, findings);
    const auto has_budget = [](const BoardResult& board) {
        return board.limits.budget_at(0).has_value();
    };
    if (report.speedup && report.speedup->passed)
        findings.push_back({Finding::ok, report.speedup->detail});
    if (!report.speedup && std::ranges::none_of(report.boards, has_budget))
        findings.push_back({Finding::unchecked, "the time, since no budget was set"});
    for (const std::string& warning : report.warnings)
        findings.push_back({Finding::warning, warning});
    std::ranges::stable_sort(findings, {}, &Finding::kind);
    return findings;
}

}  // namespace espalier
