// The score, the loss and the sparsity over the course of a run.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/report/page/charts.h"
#include "pipeline/report/page/sections.h"
#include "trainer/score/evaluate.h"

namespace espalier {
namespace {

double position(const Timeline& timeline, std::int64_t stage, std::int64_t iteration) {
    return timeline.stages.at(stage).begin + static_cast<double>(iteration);
}

Timeline timeline_of(const RunReport& report) {
    Timeline timeline;
    for (const StageReport& stage : report.stages) {
        const double begin = timeline.stages.empty() ? 0 : timeline.stages.back().end;
        timeline.stages.push_back(
            {stage.name, begin, begin + static_cast<double>(stage.iterations)});
    }
    for (const auto& [stage, step] : report.steps)
        timeline.steps.push_back(position(timeline, stage, step.iteration));
    return timeline;
}

/// Sparsity holds still between steps, so the line is a staircase.
std::vector<ChartPoint> sparsity_points(const RunReport& report, const Timeline& timeline) {
    std::vector<ChartPoint> known;
    for (const EpochRecord& test : report.tests)
        known.push_back({position(timeline, test.stage, test.iteration), test.sparsity});
    for (const auto& [stage, step] : report.steps)
        known.push_back({position(timeline, stage, step.iteration), step.sparsity});
    std::ranges::stable_sort(known, {}, &ChartPoint::x);
    std::vector<ChartPoint> stairs;
    for (const ChartPoint& point : known) {
        stairs.push_back(stairs.empty() ? ChartPoint{0, point.y}
                                        : ChartPoint{point.x, stairs.back().y});
        stairs.push_back(point);
    }
    return stairs;
}

}  // namespace

std::string training_html(const RunReport& report) {
    if (report.stages.empty()) return {};
    const Timeline timeline = timeline_of(report);
    // The user's command is not run at each test.
    const Metric& metric = *leading_metric(report.stages.back().result.scores);
    LineChart score{.title = std::string(metric.name), .percent = metric.is_fraction, .dots = true};
    for (const EpochRecord& test : report.tests)
        score.points.push_back(
            {position(timeline, test.stage, test.iteration), metric.of(test.scores).value_or(NAN)});
    const bool only_refits = std::ranges::all_of(report.stages, &StageReport::refits);
    LineChart loss{.title = only_refits ? "error of each layer" : "training loss",
                   .from_zero = true};
    for (const LossPoint& point : report.losses)
        loss.points.push_back({position(timeline, point.stage, point.iteration), point.loss});
    const LineChart sparsity{report.counts_both      ? "filters removed or zeros, by stage"
                             : report.counts_filters ? "filters removed"
                                                     : "sparsity",
                             sparsity_points(report, timeline), true, true};
    return fmt::format("<div class=charts>\n{}{}{}</div>\n{}", line_chart(score, timeline),
                       line_chart(loss, timeline), line_chart(sparsity, timeline),
                       report.steps.empty() ? ""
                                            : "<p class=note>The <b class=step>ticks</b> along "
                                              "each axis are the pruning steps.</p>\n");
}

}  // namespace espalier
