// How much has been pruned, against what the targets ask.
#pragma once

#include <cstdint>
#include <vector>

namespace espalier {

struct PlannedLayer;

/// `fraction` of `count`, rounded up, except that 0.07 * 100 = 7.000000000000001 is 7.
std::int64_t count_up(double fraction, std::int64_t count);

/// Pruned weights and all weights or, under `filters`, pruned filters and all filters.
struct Tally {
    std::int64_t zeros = 0;
    std::int64_t weights = 0;
    /// The part of those that answers to targets of its own, and the plan's layers that miss
    /// theirs.
    std::int64_t own_zeros = 0;
    std::int64_t own_weights = 0;
    std::vector<const PlannedLayer*> short_layers;

    void add(std::int64_t more_zeros, std::int64_t more_weights);
    void add_own(std::int64_t more_zeros, std::int64_t more_weights);

    double sparsity() const;
    bool shared_part_meets(double target) const;
    bool meets(double target) const;
};

}  // namespace espalier
