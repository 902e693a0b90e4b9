// The passes of a convolution in training, over lists of just its live weights.
// Which weights are live is settled as a pass is bound; their values are fetched each time
// it runs.
#pragma once

#include <optional>
#include <span>

#include "kernels_cl/device/device.h"

namespace espalier {

/// A byte for each weight, which is 0 if the weight is pruned. Empty if none is.
using LiveWeights = std::span<const std::uint8_t>;

/// A convolution whose weights are drawn from a tensor.
struct ListedConv {
    /// Its unfolding is left to the caller.
    ConvShape shape;
    /// For each of its weights, in ONNX's order: 1 more than its index in the tensor, or 0 for
    /// none.
    std::vector<std::int32_t> sources;
};

/// The convolution itself.
ListedConv list_weights(const ConvShape& shape, LiveWeights live);

/// How many output channels share an entry, and the time that this takes as a share of the dense
/// kernel's.
struct Listing {
    std::int64_t rows;
    double cost;
};
/// `conv` is a pass of the convolution `dense`.
Listing best_listing(const Device& device, const ListedConv& conv, const ConvShape& dense);

/// `Listing::cost` if no weight is pruned. It falls with the share of the entries that are kept.
double listing_cost(const Device& device, const ConvShape& shape, std::int64_t rows);

/// With `rows` 0 it runs the dense kernel.
Launch listed_conv(Device& device, const ListedConv& conv, std::int64_t rows, const Buffer& x,
                   const Buffer& weights, const Epilogue& epilogue, const Buffer& y);

/// Only in the vector shape. It leaves the gradients of pruned weights as they were. Nothing comes
/// back if local memory is too small.
std::optional<Launch> listed_weight_gradient(Device& device, const ListedConv& conv,
                                             std::int64_t rows, const Buffer& x, const Buffer& dy,
                                             const Buffer& dw);

}  // namespace espalier
