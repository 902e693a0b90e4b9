#include "trainer/score/jackknife.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace espalier {

std::span<double> GroupedSums::row(std::int64_t sample) {
    const auto group = static_cast<std::size_t>(sample % jackknife_groups);
    if (group >= rows_.size()) rows_.resize(group + 1, std::vector<double>(width_));
    return rows_[group];
}

std::vector<double> GroupedSums::totals() const {
    std::vector<double> sums(width_);
    for (const std::vector<double>& group : rows_)
        std::ranges::transform(sums, group, sums.begin(), std::plus{});
    return sums;
}

Score GroupedSums::score(const Statistic& statistic) const {
    const std::vector<double> all = totals();
    Score result{statistic(all)};
    std::vector<double> others(width_);
    for (const std::vector<double>& group : rows_) {
        std::ranges::transform(all, group, others.begin(), std::minus{});
        result.replicates.push_back(statistic(others));
    }
    result.margin = jackknife_margin(result.replicates);
    if (!result.margin) result.replicates.clear();
    return result;
}

Score GroupedSums::share() const {
    Score result = score(mean_of_ratios);
    const std::vector<double> all = totals();
    const double samples = all[1] + 4;
    const double chance = (all[0] + 2) / samples;
    result.margin = 2 * std::sqrt(chance * (1 - chance) / samples);
    return result;
}

double mean_of_ratios(std::span<const double> sums) {
    double ratios = 0;
    double count = 0;
    for (std::size_t at = 0; at < sums.size(); at += 2) {
        if (sums[at + 1] == 0) continue;
        ratios += sums[at] / sums[at + 1];
        ++count;
    }
    return ratios / count;
}

std::optional<double> jackknife_margin(std::span<const double> replicates) {
    const auto count = static_cast<double>(replicates.size());
    const double mean = std::accumulate(replicates.begin(), replicates.end(), 0.0) / count;
    if (count < 2 || !std::isfinite(mean)) return std::nullopt;
    double squares = 0;
    for (const double value : replicates) squares += (value - mean) * (value - mean);
    return 2 * std::sqrt(squares * (count - 1) / count);
}

Score difference(const Score& before, const Score& after) {
    Score change{before.value - after.value};
    if (before.replicates.size() != after.replicates.size()) return change;
    std::ranges::transform(before.replicates, after.replicates,
                           std::back_inserter(change.replicates), std::minus{});
    change.margin = jackknife_margin(change.replicates);
    return change;
}

Score scaled(Score score, double factor) {
    score.value *= factor;
    if (score.margin) *score.margin *= std::abs(factor);
    for (double& value : score.replicates) value *= factor;
    return score;
}

}  // namespace espalier
