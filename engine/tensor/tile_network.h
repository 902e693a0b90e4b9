// A network of min and max that finds the medians of several windows, one below another.
#pragma once

#include "engine/tensor/planes.h"

namespace espalier {

/// The first wires are the taps of the input rows, in order. Each step makes the next.
struct TileNetwork {
    struct Step {
        bool larger;
        std::int64_t a;
        std::int64_t b;
    };
    std::int64_t inputs = 0;
    std::vector<Step> steps;
    /// The wire of each window's.
    std::vector<std::int64_t> medians;
};

/// For `tile` windows. If there are several, they overlap and are not dilated.
TileNetwork tile_network(const Planes& planes, std::int64_t tile);

}  // namespace espalier
