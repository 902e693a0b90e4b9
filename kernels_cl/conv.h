// Convolutions and linear layers, forward. Activations are in the device order of layout.h.
#pragma once

#include "kernels_cl/blend.h"
#include "kernels_cl/planes.h"
#include "kernels_cl/pointwise.h"

namespace espalier {

struct ConvShape {
    /// One plane for each image of the batch.
    Planes planes;
    std::int64_t groups = 1;
    /// Channels in each group.
    std::int64_t inputs = 1;
    std::int64_t outputs = 1;

    /// For a 3-D window: it makes a channel of each channel and tap in depth, and a plane of each
    /// image and output in depth. The rest of this shape is the 2-D convolution after it, whose
    /// weights lie as the 3-D one's do.
    std::optional<Blend> unfolding;

    std::int64_t filter_size() const { return inputs * planes.taps(); }
};

ConvShape conv_shape(const Conv& conv, const Shape& input, const Shape& weight);

/// The convolution whose input gradient `conv` is: its inputs are the outputs of `conv`.
ConvShape conv_shape(const ConvTranspose& conv, const Shape& input, const Shape& weight);

/// In the device order, a linear layer is a 1x1 convolution with one pixel for each sample.
ConvShape linear_shape(const Shape& input, const Shape& weight);

/// Mirrors Channels in window.cl.
using ChannelsArgument = std::array<cl_int, 3>;
ChannelsArgument channels_argument(const ConvShape& shape);

/// What is done to each sum before it is stored. `bias` may be empty.
struct Epilogue {
    Buffer bias;
    bool relu = false;
};

/// In place, for sums that were made without it. The launch is empty if the epilogue is.
Launch apply_epilogue(Device& device, Rows channels, const Epilogue& epilogue, const Buffer& y);

/// Where the vector kernel finds a weight: output * output_step + input * input_step + tap, within
/// its group. With other steps and mirrored taps, the same kernel computes input gradients.
struct WeightOrder {
    std::int64_t output_step;
    std::int64_t input_step;
    bool mirrored = false;
};

/// `weights` is in ONNX's order.
Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const Epilogue& epilogue, const Buffer& y);

/// Only in the vector shape, and with no unfolding.
Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const WeightOrder& order, const Epilogue& epilogue, const Buffer& y);

/// Weights with their zeros left out. An entry is one position of the filter (channel and tap) at
/// which a block of `rows` output channels is not all zero. Entries are listed by group, then chunk
/// of `chunk` input channels, then block.
struct SparseWeights {
    std::int64_t rows = 1;
    std::int64_t chunk = 1;
    /// The first entry of each list, and one more for the end.
    Buffer starts;
    /// For each entry, its position counted from the start of its chunk.
    Buffer positions;
    /// For each entry, `rows` weights.
    Buffer values;
};

/// How many entries the weights have, in blocks of `rows` channels.
std::int64_t count_entries(const ConvShape& shape, const std::vector<float>& weights,
                           std::int64_t rows);

/// `rows` is 1 or 4. The result serves any input size.
SparseWeights upload_sparse(Device& device, const ConvShape& shape,
                            const std::vector<float>& weights, std::int64_t rows);

/// A skipped zero times infinity or NaN adds nothing here, where a dense kernel gives NaN.
Launch conv_sparse(Device& device, const ConvShape& shape, const Buffer& x,
                   const SparseWeights& weights, const Epilogue& epilogue, const Buffer& y);

/// What panel.cl needs.
Defines panel_defines(const Planes& planes);

/// The floats in one row of a panel that is `vectors` wide.
std::int64_t panel_pitch(const Device& device, const Planes& planes, std::int64_t vectors);

/// Throws InputError if a kernel needs more local memory than the device has.
LocalFloats local_floats(const Device& device, std::int64_t count);

}  // namespace espalier
