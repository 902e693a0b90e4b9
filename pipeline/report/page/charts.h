// Line charts against the iteration, as SVG.
#pragma once

#include <string>
#include <vector>

namespace espalier {

struct ChartPoint {
    double x = 0;
    double y = 0;
};

/// What the charts of one run share.
struct Timeline {
    struct Span {
        std::string name;
        double begin = 0;
        double end = 0;
    };
    /// At least one, end to end from 0.
    std::vector<Span> stages;
    std::vector<double> steps;
};

struct LineChart {
    std::string title;
    /// Those that are not finite are left out.
    std::vector<ChartPoint> points;
    bool percent = false;
    bool from_zero = false;
    /// Marks each point, for a line that has few.
    bool dots = false;
};

/// Empty if there are no points.
std::string line_chart(const LineChart& chart, const Timeline& timeline);

/// Round numbers, evenly spaced, from one at or below `low` to one at or above `high`.
std::vector<double> round_ticks(double low, double high);

}  // namespace espalier
