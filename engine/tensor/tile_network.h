// A network of min and max that finds the medians of several windows, one below another.
#pragma once

#include "engine/tensor/planes.h"

namespace espalier {

/// The first wires are the taps of the input rows, in order. Steps make the others.
struct TileNetwork {
    using Wires = std::vector<std::int64_t>;
    static constexpr std::int64_t unread = -1;

    /// A `sort` orders some taps, `a`. A `merge` joins two lists that are in order, of which `a` is
    /// no shorter. A `select` makes the least of the larger of each a[i] and b[i].
    struct Step {
        enum Kind { sort, merge, select } kind;
        Wires a, b;
        /// Some may be `unread`.
        Wires made;
    };
    std::int64_t inputs = 0;
    std::vector<Step> steps;
    /// The wire of each window's.
    Wires medians;
};

/// For `tile` windows. If there are several, they overlap and are not dilated. The lists of a sort
/// or a merge are no longer than `longest`. If that is 1, each step merges two wires. Otherwise
/// only sorts read the taps.
TileNetwork tile_network(const Planes& planes, std::int64_t tile, std::int64_t longest);

}  // namespace espalier
