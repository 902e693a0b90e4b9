// Follows channels through a graph, and cuts them out of it or reorders them.
//
// A *bundle* is the channels that can only go together: those that an addition or a product joins,
// those that a depthwise convolution links, and those at the same place in each group of a grouped
// convolution, whose groups must stay equal.
#pragma once

#include "sparsity/masks.h"

namespace espalier {

using BundleList = std::vector<std::int32_t>;

struct ChannelMap {
    /// For each activation, the bundle of each index on its second axis.
    std::map<std::string, BundleList> bundles_of;
    /// For each bundle, why it cannot go, as in "reach output 'scores'"; empty if it can.
    std::vector<std::string> kept_because;
};

/// Throws InputError if the graph is not valid.
ChannelMap trace_channels(const Graph& graph);

/// Removes the bundles that are marked from the weights, masks and attributes that have them. No
/// output changes if all weights that read those channels are zero. Each tensor must keep a
/// channel.
void remove_bundles(const ChannelMap& channels, const std::vector<bool>& removed, Graph& graph,
                    Masks& masks);

/// For each bundle, a number that it shares with those that pass through just the same tensors and
/// are as free to go.
std::vector<std::size_t> kinds_of_bundles(const ChannelMap& channels);

/// The sets of bundles that may change places, each in the order of its channels.
std::vector<BundleList> interchangeable_bundles(const ChannelMap& channels);

struct Reordering {
    ChannelMap channels;
    /// For each bundle, the interchangeable one that takes its place.
    BundleList sources;
};

/// No output changes, but for rounding.
void reorder_bundles(const Reordering& order, Graph& graph, Masks& masks);

}  // namespace espalier
