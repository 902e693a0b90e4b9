// Which channels `pattern: filters` may remove, and in what numbers.
//
// A *family* is the bundles that pass through just the same tensors. Which of them go makes no
// difference to any shape, so the shapes after a stage are known before it trains.
#pragma once

#include "sparsity/channels/channels.h"
#include "sparsity/layers.h"

namespace espalier {

/// One index on an axis of the weight of a plan's layer.
struct WeightSlice {
    std::size_t layer = 0;
    std::int64_t index = 0;
};

struct Bundle {
    /// In the `ChannelMap`.
    std::int32_t number = 0;
    /// The output channels that make it, and the input channels that read it. A depthwise filter
    /// is among the first only.
    std::vector<WeightSlice> rows;
    std::vector<WeightSlice> columns;
};

struct Family {
    std::vector<Bundle> bundles;
    /// The layers that make its channels, and how many of their filters each bundle stands for.
    std::vector<std::size_t> makers;
    std::int64_t filters_each = 0;
    /// The numbers of bundles that may go, rising from 0.
    std::vector<std::int64_t> cuts;
    /// The least among its makers'.
    std::optional<double> own_target;

    std::int64_t size() const { return std::ssize(bundles); }
    double deepest() const {
        return static_cast<double>(cuts.back()) / static_cast<double>(size());
    }
};

/// The families that can shrink, with counts that leave a multiple of `round_to` channels in each
/// of their makers. It gives each of `layers` that then loses no filter its `skip_reason`, and one
/// that must keep some its `remark`.
std::vector<Family> find_families(const Graph& graph, const ChannelMap& channels,
                                  std::int64_t round_to, std::vector<PlannedLayer>& layers);

}  // namespace espalier
