// What training adds for the layers that are neither convolutions nor pools.
#pragma once

#include "graph/operators/operators.h"
#include "kernels_cl/tensor/elementwise.h"
#include "kernels_cl/tensor/lines.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

/// The samples of a batch that this device has, where other devices have the rest.
struct BatchPart {
    std::int64_t first = 0;
    std::int64_t samples = 1;
    std::int64_t batch = 1;
    /// Makes each value its sum over the devices.
    std::function<void(std::span<double>)> add_up;

    bool is_whole() const { return samples == batch; }
};

/// One value a channel in each, but two in `saved`, which carries the batch's statistics from the
/// forward pass to the backward one.
struct BatchNormBuffers {
    Buffer scale;
    Buffer bias;
    Buffer mean;
    Buffer variance;
    Buffer saved;
    /// The stored statistics are used, and stay as they are.
    bool fixed = false;
    /// The statistics are those of the whole batch. Queueing a part then waits for the others, and
    /// the gradients of the scale and the bias are shares, to be added up.
    BatchPart part;
};

/// What the same kernel does after a batch norm: y = relu(normalised + residual).
struct AfterNorm {
    bool relu = false;
    Buffer residual;
};

/// The last two may be empty. `sum` is the gradient before the ReLU, and is written only if there
/// is a residual as well. It or `x` may be `y`.
struct NormGradients {
    Buffer y, sum, x, scale, bias;
};

/// Normalises by the batch's statistics, and moves the stored ones. Rows are at least 2 long.
Launch batch_norm(Device& device, Rows channels, const BatchNorm& norm,
                  const BatchNormBuffers& buffers, const AfterNorm& after, const Buffer& x,
                  const Buffer& y);

Launch batch_norm_gradient(Device& device, Rows channels, const BatchNormBuffers& buffers,
                           const AfterNorm& after, const Buffer& x, const Buffer& y,
                           const NormGradients& gradients);

/// `dx` may be `dy`.
Launch relu_gradient(Device& device, std::int64_t size, const Buffer& y, const Buffer& dy,
                     const Buffer& dx);

/// Of `function` by its input number `by`, in the shape of `dy`: a broadcast input's is yet to be
/// summed. `dx` may be `dy`.
Launch elementwise_gradient(Device& device, Function function, const std::vector<Operand>& inputs,
                            std::size_t by, const Operand& dy, const Buffer& dx);

/// `places` are those that `line_maxima` gave.
Launch maxima_gradient(Device& device, Lines lines, const Buffer& places, const Buffer& dy,
                       const Buffer& dx);

/// `dx` may be `dy`.
Launch softmax_gradient(Device& device, Lines lines, bool log, const Buffer& y, const Buffer& dy,
                        const Buffer& dx);

/// `dx` may be `dy`.
Launch standardize_gradient(Device& device, Rows rows, float epsilon, const Buffer& x,
                            const Buffer& dy, const Buffer& dx);

/// What is dropped depends on the one integer in `seed` and on `layer`, so this is its own
/// gradient. `y` may be `x`.
Launch dropout(Device& device, const Shape& shape, float ratio, const Buffer& seed,
               std::int64_t layer, const Buffer& x, const Buffer& y, const BatchPart& part = {});

}  // namespace espalier
