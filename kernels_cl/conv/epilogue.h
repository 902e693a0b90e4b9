// What is done to each of a convolution's sums before it is stored.
#pragma once

#include <optional>

#include "kernels_cl/tensor/elementwise.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

/// y = relu(activation(sum + bias + residual)). Each part is optional.
struct Epilogue {
    Buffer bias;
    bool relu = false;
    /// In the shape of `y`, and not `y` itself.
    Buffer residual;
    std::optional<Function> activation;
    /// If that is PRelu: one for each channel.
    Buffer slopes;
};

/// Binds a kernel that takes `arguments` and then the parameters of epilogue.cl.
Launch bind_with_epilogue(Device& device, const Program& program, const char* kernel,
                          Defines defines, Grid grid, std::vector<Argument> arguments,
                          const Epilogue& epilogue);

/// Bias and ReLU in place, for sums that were made without them. The launch may be empty.
Launch apply_bias(Device& device, Rows channels, const Buffer& bias, bool relu, const Buffer& y);

}  // namespace espalier
