// Chooses between the dense and the sparse kernels, from a layer's weights and size.
#pragma once

#include <map>

#include "engine/conv/conv_shape.h"
#include "engine/conv/schedule.h"

namespace espalier {

/// How many weights each kernel would multiply by, the zeros inside blocks included.
using StoredWeights = std::map<ConvKernel, std::int64_t>;

StoredWeights count_stored_weights(const ConvShape& shape, const std::vector<float>& weights);

struct KernelChoice {
    ConvKernel kernel = ConvKernel::dense;
    /// For the user, if that is dense.
    std::string dense_because;
};

KernelChoice choose_kernel(const DeviceInfo& device, const ConvShape& shape,
                           const StoredWeights& stored);

}  // namespace espalier
