#include "export/int8/histogram.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace espalier {
namespace {

/// Errors of rounding cancel in the next layer's sums. Those of clipping have one sign and come in
/// patches, on the strongest features, so each does more harm.
constexpr double clipping_weight = 2;

/// Running sums over one side of a histogram, which give the error of any grid at once.
class SideErrors {
public:
    SideErrors(std::span<const std::int64_t> counts, double limit)
        : width_(limit / static_cast<double>(counts.size())), below_(1) {
        for (std::size_t bin = 0; bin < counts.size(); ++bin) {
            const double value = (static_cast<double>(bin) + 0.5) * width_;
            const auto count = static_cast<double>(counts[bin]);
            const Sums last = below_.back();
            below_.push_back({last.count + count, last.values + count * value,
                              last.squares + count * value * value});
        }
    }

    /// A twelfth of a step's square on average; a value below that costs only itself.
    double of_rounding(double scale) const {
        const Sums& small = below(scale / std::sqrt(12));
        return small.squares + (below_.back().count - small.count) * scale * scale / 12;
    }

    double of_clipping(double end) const {
        const Sums& all = below_.back();
        const Sums& kept = below(end);
        return all.squares - kept.squares - 2 * end * (all.values - kept.values) +
               end * end * (all.count - kept.count);
    }

private:
    struct Sums {
        double count = 0;
        double values = 0;
        double squares = 0;
    };

    const Sums& below(double value) const {
        const auto last = static_cast<double>(below_.size() - 1);
        return below_[static_cast<std::size_t>(std::min(std::round(value / width_), last))];
    }

    double width_;
    std::vector<Sums> below_;
};

}  // namespace

ByteGrid grid_spanning(const Bounds& range, GridForm form) {
    const double below = std::max(-range.low, 0.0F);
    const double above = std::max(range.high, 0.0F);
    if (below + above == 0) return {1, form.symmetric ? ByteGrid::centre : 0};
    const int zero_point =
        form.symmetric
            ? ByteGrid::centre
            : std::clamp<int>(std::lround(below / (below + above) * ByteGrid::highest_byte),
                              below > 0 ? 1 : 0, ByteGrid::highest_byte - (above > 0 ? 1 : 0));
    const double scale =
        std::max({below / std::max(zero_point, 1),
                  above / std::max(ByteGrid::highest_byte - zero_point, 1), double{least_scale}});
    return {static_cast<float>(form.power_of_two ? power_of_two_above(scale) : scale), zero_point};
}

void Histogram::add(std::span<const float> values) {
    Bounds range = range_;
    for (const float value : values) range = hull_of(range, {value, value});
    range_ = range;
    const double largest = std::max(-range_.low, range_.high);
    if (largest == 0) return;
    if (limit_ == 0) limit_ = power_of_two_above(largest);
    for (; largest >= limit_; limit_ *= 2) {
        for (auto& side : counts_) {
            for (std::size_t bin = 1; bin < bins; ++bin)
                side[bin / 2] += std::exchange(side[bin], 0);
        }
    }
    const double bins_a_unit = bins / limit_;
    for (const float value : values) {
        const auto bin = static_cast<std::int64_t>(std::abs(value) * bins_a_unit);
        counts_[value < 0 ? 1 : 0][bin] += value != 0 ? 1 : 0;
    }
}

ByteGrid Histogram::best_grid(GridForm form) const {
    ByteGrid best = grid_spanning(range_, form);
    if (limit_ == 0) return best;
    const SideErrors above(counts_[0], limit_);
    const SideErrors below(counts_[1], limit_);
    const auto error_of = [&](const ByteGrid& grid) {
        const Bounds ends = grid.bounds();
        return above.of_rounding(grid.scale) + below.of_rounding(grid.scale) +
               clipping_weight * (above.of_clipping(ends.high) + below.of_clipping(-ends.low));
    };
    const bool slides = !form.symmetric && range_.low < 0 && range_.high > 0;
    const int first = slides ? 0 : best.zero_point;
    const int last = slides ? ByteGrid::highest_byte : best.zero_point;
    const float ratio = form.power_of_two ? 0.5F : 0.97F;
    const float finest = std::max(best.scale / 16, least_scale);
    double least = error_of(best);
    float scale = best.scale * ratio;
    while (scale >= finest) {
        for (int zero_point = first; zero_point <= last; ++zero_point) {
            if (const double error = error_of({scale, zero_point}); error < least) {
                least = error;
                best = {scale, zero_point};
            }
        }
        scale *= ratio;
    }
    return best;
}

double power_of_two_above(double value) {
    return std::exp2(std::ceil(std::log2(value)));
}

}  // namespace espalier
