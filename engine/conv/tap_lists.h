// The sparse lists of the wide shape. Each block has one for each tap, so a kernel tests for
// padding once a list. A position is then an input channel.
#pragma once

#include <algorithm>
#include <numeric>

#include "engine/conv/packed_weights.h"

namespace espalier {

/// `lists` has one for each block of `rows`.
template <class Weight>
WeightLists<Weight> split_by_taps(const WeightLists<Weight>& lists, std::int64_t rows,
                                  std::int64_t taps) {
    const std::int64_t blocks = std::ssize(lists.starts) - 1;
    const auto for_each_entry = [&](const auto& visit) {
        for (std::int64_t block = 0; block < blocks; ++block) {
            for (std::int64_t entry = lists.starts[block]; entry < lists.starts[block + 1]; ++entry)
                visit(entry, block * taps + lists.positions[entry] % taps);
        }
    };
    WeightLists<Weight> split = lists;
    split.starts.assign(blocks * taps + 1, 0);
    for_each_entry([&](std::int64_t, std::int64_t list) { ++split.starts[list + 1]; });
    std::partial_sum(split.starts.begin(), split.starts.end(), split.starts.begin());
    std::vector<std::int32_t> next = split.starts;
    for_each_entry([&](std::int64_t entry, std::int64_t list) {
        const std::int64_t place = next[list]++;
        split.positions[place] = static_cast<std::int32_t>(lists.positions[entry] / taps);
        std::copy_n(&lists.values[entry * rows], rows, &split.values[place * rows]);
    });
    return split;
}

}  // namespace espalier
