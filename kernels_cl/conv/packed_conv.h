// Convolutions and linear layers whose weights never change, and so can be packed for a kernel.
#pragma once

#include "engine/conv/packed_weights.h"
#include "kernels_cl/conv/epilogue.h"

namespace espalier {

/// The layers on either side that `conv_packed` can run inside its own kernel, in the vector shape
/// and with no unfolding. What passes between them then never leaves local memory.
struct Neighbours {
    /// Its epilogue has no residual and no slopes.
    struct Depthwise {
        Planes planes;
        Buffer weights;
        Epilogue epilogue;
    };
    /// Before a pointwise convolution with one group.
    std::optional<Depthwise> depthwise;
    /// A 2x2 max pool at stride 2, after an epilogue of no more than bias and ReLU.
    bool max_pool = false;
};

/// Whether `conv_packed` is the faster way to run it dense, for weights that never change.
bool gains_from_packing(const Device& device, const ConvShape& shape);

/// Both serve any input size. `rows` is 1 or 4.
PackedWeights pack_dense(Device& device, const ConvShape& shape, const std::vector<float>& weights);
template <class Weight>
PackedWeights pack_sparse(Device& device, const ConvShape& shape,
                          const std::vector<Weight>& weights, std::int64_t rows);

/// A skipped zero times infinity or NaN adds nothing here, where a dense kernel gives NaN.
Launch conv_packed(Device& device, const ConvShape& shape, const Buffer& x,
                   const PackedWeights& weights, const Epilogue& epilogue, const Buffer& y,
                   const Neighbours& neighbours = {});

}  // namespace espalier
