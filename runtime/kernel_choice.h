// Chooses between the dense and the sparse kernels, from the weights alone.
#pragma once

#include <optional>

#include "kernels_cl/conv.h"

namespace espalier {

/// The block height (1 or 4) of the sparse kernel that should be fastest; nothing if the dense one
/// is.
std::optional<std::int64_t> choose_sparse_rows(const ConvShape& shape,
                                               const std::vector<float>& weights);

}  // namespace espalier
