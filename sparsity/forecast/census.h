// Counts the zeros that any factor would leave, without looking at weights.
#pragma once

#include <array>

#include "sparsity/pruning/filters.h"
#include "sparsity/pruning/magnitude.h"
#include "sparsity/pruning/steps.h"

namespace espalier {

/// The masks that a stage starts with, boiled down. It refers to `plan`, which must outlive it.
class Census {
public:
    Census(const PruningPlan& plan, const Masks& masks);

    /// After a step to `factor` with no caps. Of blocks that are partly pruned, the emptiest are
    /// taken to go first, which gives the fewest zeros.
    Tally after(double factor) const;

    /// The same after the first `steps` steps of `ramp`, which may be none.
    Tally after(const Ramp& ramp, std::int64_t steps) const;

private:
    /// How many of a row's units have 0, 1, 2... live weights.
    using Profile = std::array<std::int64_t, largest_block + 1>;

    struct Layer {
        /// How many rows have each profile.
        std::map<Profile, std::int64_t> rows;
        std::int64_t zeros = 0;
        /// Those that count towards a step: under N:M, not all need.
        std::int64_t useful_zeros = 0;
    };

    std::int64_t zeros_by_rows(const PlannedLayer& planned, double factor) const;

    const PruningPlan& plan_;
    Tally at_start_;
    std::map<const PlannedLayer*, Layer> counted_;
    Cuts cuts_;
};

}  // namespace espalier
