// How far a score can be trusted, given the samples that it was measured on.
//
// The jackknife works a score out again with each group of samples left out, and reads its standard
// error from how those values scatter. It serves any function of sums, such as mean IoU, and counts
// a picture as one sample however many pixels it has.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "trainer/score/scores.h"

namespace espalier {

/// Enough to give a margin to within a tenth, and prime, so that no usual period in the data falls
/// into one group. Checkpoints hold replicates, which pair up only while this stays the same.
inline constexpr std::int64_t jackknife_groups = 101;

/// A row of sums for each group of samples.
class GroupedSums {
public:
    using Statistic = std::function<double(std::span<const double> sums)>;

    explicit GroupedSums(std::size_t width) : width_(width) {}

    /// The row that the sample adds to. Samples come in order, from 0.
    std::span<double> row(std::int64_t sample);

    std::vector<double> totals() const;

    Score score(const Statistic& statistic) const;

    /// Sum 0 over sum 1, which counts samples. Its margin is Agresti and Coull's, since the
    /// jackknife sees no doubt at all in ten out of ten.
    Score share() const;

private:
    std::size_t width_;
    std::vector<std::vector<double>> rows_;
};

/// The mean of sum 2i over sum 2i + 1, for each i where the second is not 0.
double mean_of_ratios(std::span<const double> sums);

/// Unset unless there are two or more, all finite.
std::optional<double> jackknife_margin(std::span<const double> replicates);

/// `before` less `after`. Both saw the same samples, so what makes a sample hard for both cancels.
Score difference(const Score& before, const Score& after);

/// Its value, its margin and its replicates, all times a `factor`.
Score scaled(Score score, double factor);

}  // namespace espalier
