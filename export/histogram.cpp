#include "export/histogram.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace espalier {
namespace {

constexpr double highest_level = 127;

}  // namespace

void Histogram::add(std::span<const float> values) {
    for (const float value : values) {
        if (!std::isfinite(value)) throw InputError("it is not finite on the calibration data");
        largest_ = std::max<double>(largest_, std::abs(value));
    }
    if (largest_ == 0) return;
    if (limit_ == 0) limit_ = power_of_two_above(largest_);
    for (; largest_ >= limit_; limit_ *= 2) {
        for (std::size_t bin = 1; bin < bins; ++bin)
            counts_[bin / 2] += std::exchange(counts_[bin], 0);
    }
    const double bins_a_unit = bins / limit_;
    for (const float value : values)
        counts_[static_cast<std::size_t>(std::abs(value) * bins_a_unit)] += value != 0 ? 1 : 0;
}

double Histogram::squared_error(double scale) const {
    double error = 0;
    for (std::size_t bin = 0; bin < bins; ++bin) {
        const double value = (static_cast<double>(bin) + 0.5) * limit_ / bins;
        const double clipped = std::max(value - highest_level * scale, 0.0);
        // Rounding costs a twelfth of a step's square on average, and a value below that only
        // itself.
        error += static_cast<double>(counts_[bin]) *
                 (clipped * clipped + std::min(scale * scale / 12, value * value));
    }
    return error;
}

float Histogram::best_scale(bool power_of_two) const {
    if (largest_ == 0) return 1;
    const double widest = largest_ / highest_level;
    double best = power_of_two ? power_of_two_above(widest) : widest;
    double least = squared_error(best);
    const double ratio = power_of_two ? 0.5 : 0.97;
    const int tries = power_of_two ? 4 : 90;
    double scale = best;
    for (int i = 0; i < tries; ++i) {
        scale *= ratio;
        if (const double error = squared_error(scale); error < least) {
            least = error;
            best = scale;
        }
    }
    return std::max(static_cast<float>(best), least_scale);
}

double power_of_two_above(double value) {
    return std::exp2(std::ceil(std::log2(value)));
}

}  // namespace espalier
