// A projection's blocks as plain lists, from which a device can make the same choice.
#pragma once

#include <cstdint>
#include <vector>

namespace espalier {

/// Each run of `length` blocks, `step` apart, keeps its `kept` best.
struct BlockRuns {
    std::int64_t length = 1;
    std::int64_t step = 1;
    std::int64_t kept = 1;

    std::int64_t block(std::int64_t run, std::int64_t place) const {
        return (run / step * length + place) * step + run % step;
    }
};

struct BlockLists {
    /// For each weight; -1 if it was pruned before.
    std::vector<std::int32_t> block_of;
    /// The live weights of one block after another, and where each block's begin and the last end.
    std::vector<std::int32_t> members, starts;
    BlockRuns runs;
    /// Whether all blocks meet one threshold.
    bool has_threshold = true;
};

}  // namespace espalier
