// Writes the network of min and max that median_network.cl runs.
#pragma once

#include <string>

#include "kernels_cl/tensor/planes.h"

namespace espalier {

/// Statements that set `medians[0 .. tile)` from `keys`, the taps of the input rows in order, for
/// `tile` windows one below another. If there are several, they overlap and are not dilated.
std::string tile_network(const Planes& planes, std::int64_t tile);

}  // namespace espalier
