// Chooses between the dense and the sparse kernels, from a layer's weights and size.
#pragma once

#include "engine/conv/packed_weights.h"

namespace espalier {

/// Each value is the kernel's block height, as `pack_sparse` takes it.
enum class ConvKernel { dense = 0, sparse = 1, sparse_block4 = 4 };

/// How many weights each kernel would multiply by, the zeros inside blocks included.
using StoredWeights = std::map<ConvKernel, std::int64_t>;

StoredWeights count_stored_weights(const ConvShape& shape, const std::vector<float>& weights);

struct KernelChoice {
    ConvKernel kernel = ConvKernel::dense;
    /// For the user, if that is dense.
    std::string dense_because;
};

KernelChoice choose_kernel(const Device& device, const ConvShape& shape,
                           const StoredWeights& stored);

}  // namespace espalier
