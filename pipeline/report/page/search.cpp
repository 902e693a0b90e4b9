// The trials of a search: a chart of accuracy against time, and a table.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/report/page/charts.h"
#include "pipeline/report/page/html.h"
#include "pipeline/report/page/sections.h"

namespace espalier {
namespace {

class TrialChart {
public:
    explicit TrialChart(const SearchReport& search) : search_(search) {
        // A ruined model would flatten all the others, so it is drawn at the edge.
        const double deepest = 5 * std::max({1.0, search.goal.max_drop.value_or(0),
                                             search.trials[search.chosen].drop->value});
        double longest = time_limit().value_or(0);
        double low = -search.goal.max_drop.value_or(0.1);
        double high = 0;
        for (const Trial& trial : search.trials) {
            if (!trial.drop) continue;
            longest = std::max(longest, time_of(trial));
            low = std::min(low,
                           -std::min(deepest, trial.drop->value + trial.drop->margin.value_or(0)));
            high = std::max(high, -trial.drop->value);
        }
        times_ = round_ticks(0, longest);
        levels_ = round_ticks(low, high);
    }

    std::string svg() const {
        std::string marks = axes();
        if (search_.goal.max_drop)
            marks += fmt::format(R"(<path class="limit" d="M{} {:.1f}H{}"/>)", left,
                                 y(-*search_.goal.max_drop), right);
        if (const auto limit = time_limit())
            marks +=
                fmt::format(R"(<path class="limit" d="M{:.1f} {}V{}"/>)", x(*limit), top, bottom);
        for (std::size_t i = 0; i < search_.trials.size(); ++i) {
            if (i != search_.chosen) marks += point(i);
        }
        return fmt::format(
            R"(<figure class="trials"><svg viewBox="0 0 640 280" role="img" aria-label="accuracy against time">{}{}</svg></figure>)"
            "\n",
            marks, point(search_.chosen));
    }

private:
    static constexpr double left = 56, right = 626, top = 12, bottom = 244;

    static double time_of(const Trial& trial) {
        return trial.speed ? trial.speed->ms : 100 * trial.work;
    }

    std::optional<double> time_limit() const {
        const SearchGoal& goal = search_.goal;
        return goal.speedup ? time_of(search_.trials[0]) / *goal.speedup : goal.budget_ms;
    }

    double x(double time) const { return std::lerp(left, right, time / times_.back()); }
    double y(double change) const {
        const double along = (change - levels_.front()) / (levels_.back() - levels_.front());
        return std::lerp(bottom, top, std::clamp(along, 0.0, 1.0));
    }

    std::string axes() const {
        std::string marks;
        for (const double level : levels_) {
            marks += fmt::format(
                R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{:.4g}</text>)",
                left, y(level), right, left - 6, y(level) + 4, level);
        }
        for (const double time : times_)
            marks += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:.4g}</text>)",
                                 x(time), bottom + 16, time);
        return marks +
               fmt::format(
                   R"(<text x="{}" y="276" text-anchor="middle">{}</text>)"
                   R"svg(<text transform="translate(14 {}) rotate(-90)" text-anchor="middle">change, in points</text>)svg",
                   (left + right) / 2,
                   search_.trials[0].speed ? "milliseconds" : "multiply-adds, % of the source's",
                   (top + bottom) / 2);
    }

    std::string point(std::size_t number) const {
        const Trial& trial = search_.trials[number];
        if (!trial.drop) return {};
        const double across = x(time_of(trial));
        const double change = -trial.drop->value;
        const double margin = trial.drop->margin.value_or(0);
        return fmt::format(
            R"(<g class="{0}"><title>{1}: {2}</title><path class="margin" d="M{3:.1f} {4:.1f}V{5:.1f}"/>)"
            R"(<circle cx="{3:.1f}" cy="{6:.1f}" r="4"/><text x="{7:.1f}" y="{8:.1f}">{9}{10}</text></g>)",
            number == search_.chosen ? "chosen" : "tried", escaped(trial.description),
            escaped(describe_result(trial)), across, y(change - margin), y(change + margin),
            y(change), across + 6, y(change) - 4, number,
            change < levels_.front() ? fmt::format(", at {:.0f}", change) : "");
    }

    const SearchReport& search_;
    std::vector<double> times_, levels_;
};

}  // namespace

std::string search_html(const RunReport& report) {
    if (!report.search) return {};
    const SearchReport& search = *report.search;
    std::vector<TableRow> rows = trial_rows(search);
    for (TableRow& row : rows) std::ranges::transform(row, row.begin(), escaped);
    std::string html = fmt::format(
        "{}<p class=note>Points of {}, on the search's own {} samples, with two standard errors. "
        "Dashed lines are the goal.</p>\n<div class=layers>{}</div>\n",
        TrialChart(search).svg(), escaped(search.measure), format_count(search.search_samples),
        html_table(rows[0], {rows.begin() + 1, rows.end()}, "rrrrrl"));
    for (const std::string& remark : search.remarks)
        html += fmt::format("<p>{}</p>\n", escaped(remark));
    return html;
}

}  // namespace espalier
