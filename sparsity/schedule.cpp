#include "sparsity/schedule.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"

namespace espalier {
namespace {

/// Between them, these bound a ramp's length and keep its iterations inside 64 bits.
constexpr double least_step_factor = 1e-6;
constexpr std::int64_t most_iterations = 1'000'000'000'000;

constexpr double default_step_factor = 0.05;
/// A ramp of one step has no length to fit, so its repeats are spaced as if it had this many.
constexpr std::int64_t intervals_of_single_step = 12;

constexpr double jacinto_step_factor = 0.01;
constexpr std::int64_t jacinto_step_iter = 1000;
constexpr double jacinto_cap = 0.2;
constexpr double jacinto_overshoot = 0.15;
constexpr double jacinto_highest_factor = 0.95;

void check_fraction(std::string_view key, double value) {
    if (value >= 0 && value < 1) return;
    throw InputError("{} must be at least 0 and below 1, not {}", key, value);
}

void check_iterations(std::string_view key, std::int64_t value, std::int64_t least) {
    if (value >= least && value <= most_iterations) return;
    throw InputError("{} must be from {} to {}, not {}", key, least, most_iterations, value);
}

void check_cap(std::string_view key, std::optional<double> cap) {
    if (!cap || *cap > 0) return;
    throw InputError("{} must be above 0, not {}", key, *cap);
}

void check_ranges(const SparsitySettings& settings) {
    check_fraction("target", settings.target);
    for (const LayerTarget& own : settings.layers) check_fraction(own.layers, own.target);
    check_fraction("start_factor", settings.start_factor);
    check_iterations("start_iter", settings.start_iter, 0);
    check_iterations("step_iter", settings.step_iter.value_or(1), 1);
    check_cap("threshold_maxratio", settings.threshold_maxratio);
    check_cap("threshold_value_max", settings.threshold_value_max);
    const double step = settings.step_factor.value_or(0);
    if (step != 0 && !(step >= least_step_factor && step <= 1)) {
        throw InputError("step_factor must be 0, or from {:f} to 1, not {}", least_step_factor,
                         step);
    }
}

/// Makes 0.1 + 14 * 0.05 the 0.8 that was meant.
double without_noise(double factor) {
    constexpr double scale = 1e12;
    return std::round(factor * scale) / scale;
}

std::vector<double> step_factors(const SparsitySettings& settings) {
    const double step = settings.step_factor.value();
    if (step == 0) return {std::min(settings.start_factor, settings.target)};
    std::vector<double> factors;
    for (double k = 0;; ++k) {
        const double factor = without_noise(settings.start_factor + k * step);
        if (factor >= without_noise(settings.target)) break;
        factors.push_back(factor);
    }
    if (settings.schedule == Schedule::cubic) {
        const auto steps = static_cast<double>(factors.size());
        for (std::size_t k = 1; k < factors.size(); ++k) {
            const double left = 1 - static_cast<double>(k) / steps;
            factors[k] = without_noise(std::lerp(settings.target, factors[0], left * left * left));
        }
    }
    factors.push_back(settings.target);
    return factors;
}

/// The sum's drift in float32 is part of the rule: 0.25 and twelve steps of 0.05 come to a little
/// over 0.85, so a target of 0.7 gets no step at 0.85.
std::vector<double> jacinto_factors(const SparsitySettings& settings) {
    const auto step = static_cast<float>(settings.step_factor.value());
    const auto highest = static_cast<float>(
        std::min(static_cast<float>(settings.target) + jacinto_overshoot, jacinto_highest_factor));
    std::vector<double> factors;
    for (auto factor = static_cast<float>(settings.start_factor); factor <= highest;
         factor += step) {
        factors.push_back(factor);
        if (step == 0) break;
    }
    return factors;
}

/// The counter is tested after an update. Incremented first, it is the number of updates, and never
/// 0. Otherwise it is one behind.
std::int64_t jacinto_first_iteration(const SparsitySettings& settings) {
    const std::int64_t step_iter = settings.step_iter.value();
    const std::int64_t counter = round_up(settings.start_iter, step_iter);
    return settings.itr_increment_bfr_applying ? std::max(counter, step_iter) : counter + 1;
}

}  // namespace

std::int64_t Ramp::iteration_of(std::int64_t step) const {
    return first_iteration + step * step_iter;
}

double Ramp::factor_of(std::int64_t step) const {
    return factors.at(std::min<std::int64_t>(step, std::ssize(factors) - 1));
}

std::int64_t Ramp::steps_within(std::int64_t iterations) const {
    if (iterations < first_iteration) return 0;
    return std::min<std::int64_t>((iterations - first_iteration) / step_iter + 1,
                                  std::ssize(factors));
}

SparsitySettings with_defaults(SparsitySettings settings, std::int64_t stage_iterations) {
    check_ranges(settings);
    check_iterations("the stage's iterations", stage_iterations, 0);
    if (settings.preset == Preset::jacinto) {
        settings.step_factor = settings.step_factor.value_or(jacinto_step_factor);
        settings.step_iter = settings.step_iter.value_or(jacinto_step_iter);
        settings.threshold_maxratio = settings.threshold_maxratio.value_or(jacinto_cap);
        settings.threshold_value_max = settings.threshold_value_max.value_or(jacinto_cap);
        return settings;
    }
    settings.step_factor = settings.step_factor.value_or(default_step_factor);
    if (!settings.step_iter) {
        const std::int64_t intervals = std::ssize(step_factors(settings)) - 1;
        settings.step_iter = fitting_step_iter(settings.start_iter,
                                               intervals > 0 ? intervals : intervals_of_single_step,
                                               stage_iterations);
    }
    return settings;
}

Ramp make_ramp(const SparsitySettings& settings) {
    const bool jacinto = settings.preset == Preset::jacinto;
    Ramp ramp{.first_iteration = jacinto ? jacinto_first_iteration(settings) : settings.start_iter,
              .step_iter = settings.step_iter.value(),
              .factors = jacinto ? jacinto_factors(settings) : step_factors(settings)};
    ramp.repeats_last = !ramp.factors.empty() && (!jacinto || settings.step_factor == 0.0);
    return ramp;
}

std::int64_t fitting_step_iter(std::int64_t start_iter, std::int64_t intervals,
                               std::int64_t stage_iterations) {
    const auto sixty_percent = [](std::int64_t iterations) { return iterations * 3 / 5; };
    std::int64_t length = sixty_percent(stage_iterations) - start_iter;
    if (length <= 0) length = sixty_percent(stage_iterations - start_iter);
    return std::max<std::int64_t>(length / intervals, 1);
}

}  // namespace espalier
