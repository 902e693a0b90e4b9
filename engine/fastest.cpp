#include "engine/fastest.h"

#include <algorithm>
#include <cmath>

namespace espalier {

std::vector<double> least_ms(Engine& engine, std::span<const Launch> launches, int rounds) {
    std::vector<double> least(launches.size(), INFINITY);
    for (int round = 0; round < rounds; ++round) {
        const std::vector<Interval> times = engine.profile(launches);
        for (std::size_t i = 0; i < least.size(); ++i) least[i] = std::min(least[i], times[i].ms);
    }
    return least;
}

std::size_t clear_winner(std::vector<double> ms, double margin) {
    ms.at(0) /= margin;
    return std::ranges::min_element(ms) - ms.begin();
}

}  // namespace espalier
