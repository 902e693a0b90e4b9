// Convolutions and linear layers, forward. Activations are in the device order of layout.h.
#pragma once

#include "kernels_cl/tensor/epilogue.h"
#include "kernels_cl/tensor/planes.h"

namespace espalier {

/// Where the vector kernel finds a weight: output * output_step + input * input_step + tap, within
/// its group. With other steps and mirrored taps, the same kernel computes input gradients.
struct WeightOrder {
    std::int64_t output_step;
    std::int64_t input_step;
    bool mirrored = false;
};

/// As `Engine::conv`.
Launch convolve(Device& device, const ConvCall& call);

/// For weights that change from one run to the next, and so stay in ONNX's order. Only in the
/// vector shape.
Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const Epilogue& epilogue, const Buffer& y);

/// The same with no unfolding.
Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const WeightOrder& order, const Epilogue& epilogue, const Buffer& y);

/// What panel.cl needs.
Defines panel_defines(const Planes& planes);

/// The floats in one row of a panel that is `vectors` wide.
std::int64_t panel_pitch(const Device& device, const Planes& planes, std::int64_t vectors);

/// Throws InputError if a kernel needs more local memory than the device has.
LocalFloats local_floats(const Device& device, std::int64_t count);

}  // namespace espalier
