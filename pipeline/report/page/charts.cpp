#include "pipeline/report/page/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/report/page/html.h"

namespace espalier {
namespace {

/// The picture's size and the plot's edges, in its own units.
constexpr double width = 330, height = 200, left = 44, right = 318, top = 20, bottom = 166;

struct Plot {
    double last_x;
    double low;
    double high;

    double x(double value) const { return std::lerp(left, right, value / last_x); }
    double y(double value) const { return std::lerp(bottom, top, (value - low) / (high - low)); }
};

std::string timeline_marks(const Timeline& timeline, const Plot& plot) {
    constexpr double letter_width = 6.5;
    std::string svg;
    for (std::size_t i = 0; i < timeline.stages.size(); ++i) {
        const Timeline::Span& stage = timeline.stages[i];
        const double begin = plot.x(stage.begin);
        const double length = plot.x(stage.end) - begin;
        const bool name_fits = letter_width * static_cast<double>(stage.name.size()) < length;
        svg += fmt::format(
            R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"><title>{}</title></rect>)",
            i % 2 == 0 ? "stage" : "stage other", begin, top, length, bottom - top,
            escaped(stage.name));
        svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                           begin + length / 2, top - 6, name_fits ? escaped(stage.name) : "");
    }
    std::string ticks;
    for (const double step : timeline.steps)
        ticks += fmt::format("M{:.1f} {}v-9", plot.x(step), bottom);
    return ticks.empty() ? svg : svg + fmt::format(R"(<path class="steps" d="{}"/>)", ticks);
}

std::string axes(const std::vector<double>& levels, bool percent, const Plot& plot) {
    std::string svg;
    for (const double level : levels) {
        svg += fmt::format(
            R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{:.4g}{}</text>)",
            left, plot.y(level), right, left - 5, plot.y(level) + 4, percent ? 100 * level : level,
            percent ? "%" : "");
    }
    for (const double iteration : round_ticks(0, plot.last_x)) {
        if (iteration > plot.last_x || iteration != std::floor(iteration)) continue;
        svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)",
                           plot.x(iteration), bottom + 14, iteration);
    }
    return svg + fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">iteration</text>)",
                             (left + right) / 2, height - 4);
}

}  // namespace

std::string line_chart(const LineChart& chart, const Timeline& timeline) {
    std::vector<ChartPoint> points = chart.points;
    std::erase_if(points, [](const ChartPoint& point) { return !std::isfinite(point.y); });
    if (points.empty()) return {};
    const auto [least, most] = std::ranges::minmax(points, {}, &ChartPoint::y);
    const std::vector<double> levels =
        round_ticks(chart.from_zero ? std::min(0.0, least.y) : least.y, most.y);
    const Plot plot{timeline.stages.back().end, levels.front(), levels.back()};

    std::string line;
    std::string dots;
    for (const ChartPoint& point : points) {
        line += fmt::format("{:.1f},{:.1f} ", plot.x(point.x), plot.y(point.y));
        if (chart.dots || points.size() == 1)
            dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6"/>)", plot.x(point.x),
                                plot.y(point.y));
    }
    return fmt::format(
        R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0} against iteration">)"
        R"({3}{4}<polyline points="{5}"/>{6}</svg></figure>)"
        "\n",
        escaped(chart.title), width, height, timeline_marks(timeline, plot),
        axes(levels, chart.percent, plot), line, dots);
}

std::vector<double> round_ticks(double low, double high) {
    constexpr double most_intervals = 5;
    const double span =
        std::max({high - low, 1e-3 * std::abs(high), high == 0 && low == 0 ? 1.0 : 1e-30});
    const double decade = std::pow(10, std::floor(std::log10(span / most_intervals)));
    double step = 10 * decade;
    for (const double multiple : {5.0, 2.0, 1.0}) {
        if (span / (multiple * decade) <= most_intervals) step = multiple * decade;
    }
    std::vector<double> ticks;
    const double first = std::floor(low / step);
    while (ticks.size() < 2 || ticks.back() < high - 1e-9 * step)
        ticks.push_back((first + static_cast<double>(ticks.size())) * step);
    return ticks;
}

}  // namespace espalier
