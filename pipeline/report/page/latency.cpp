// Each board's times, against its budget.
#include <fmt/core.h>

#include <algorithm>

#include "pipeline/report/page/html.h"
#include "pipeline/report/page/sections.h"

namespace espalier {
namespace {

/// A bar to the median, a paler one on to p95, and a line at the budget.
std::string latency_bar(const Latency& latency, std::string_view style,
                        std::optional<double> budget_ms, double longest) {
    const auto percent = [&](double ms) { return 100 * ms / longest; };
    return fmt::format(
        R"(<span class=latency><i class="{0} tail" style="width:{1:.1f}%"></i><i class={0} style="width:{2:.1f}%"></i>{3}</span>)",
        style, percent(latency.p95_ms), percent(latency.p50_ms),
        budget_ms ? fmt::format(R"(<i class=budget style="left:{:.1f}%"></i>)", percent(*budget_ms))
                  : "");
}

void add_rows(const BoardResult& board, const BoardResult* dense, std::size_t shape,
              std::vector<TableRow>& rows) {
    constexpr double margin = 1.03;
    const ShapeResult& result = board.measured.shapes[shape];
    const Latency& latency = result.timing.latency;
    const Latency unpruned =
        dense != nullptr ? dense->measured.shapes[shape].timing.latency : Latency{};
    const std::optional<double> budget_ms = board.limits.budget_at(shape);
    const double longest =
        margin * std::max({latency.p95_ms, unpruned.p95_ms, budget_ms.value_or(0)});
    const auto add = [&](const char* model, const Latency& times, const char* style,
                         const std::string& budget) {
        rows.push_back({format_shape(result.shape), model, format_ms(times.p50_ms),
                        format_ms(times.p95_ms), format_ms(times.p99_ms), budget,
                        latency_bar(times, style, budget_ms, longest)});
    };
    if (dense != nullptr) add("dense", unpruned, "dense", "");
    const bool over = budget_ms && latency.p95_ms > *budget_ms;
    add("exported", latency, over ? "over" : "pruned",
        budget_ms ? fmt::format("{} {}", over ? "<b class=bad>over</b>" : "within", *budget_ms)
                  : "none");
}

}  // namespace

std::string latency_html(const RunReport& report) {
    std::string html;
    bool any_timed = false;
    for (const BoardResult& board : report.boards) {
        std::vector<TableRow> rows;
        for (std::size_t i = 0; i < board.measured.shapes.size(); ++i) {
            if (board.measured.shapes[i].timing.latency.runs > 0)
                add_rows(board, report.dense_on(board), i, rows);
        }
        any_timed = any_timed || !rows.empty();
        html += fmt::format("<h3>{} <span class=note>{}{}</span></h3>\n{}", escaped(board.label()),
                            escaped(board.device), board.emulated ? ", emulated" : "",
                            rows.empty() ? "<p class=note>Nothing was timed.</p>\n"
                                         : html_table({"input", "model", "p50 ms", "p95 ms",
                                                       "p99 ms", "budget, ms", ""},
                                                      rows, "llrrrrl"));
    }
    if (!any_timed) return html;
    return html +
           "<p class=note>A bar is dark to the median and pale to p95. A black line is the budget, "
           "which p95 must meet.</p>\n";
}

}  // namespace espalier
