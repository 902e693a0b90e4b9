// A convolution's weights in the order in which an inference kernel reads them.
#pragma once

#include "engine/conv/conv_shape.h"

namespace espalier {

/// An entry is one position of the filter (channel and tap) for a block of `rows` output channels.
/// Entries are listed by group, then chunk of `chunk` input channels, then block. Sparse lists
/// leave out those that are all zero.
struct PackedWeights {
    std::int64_t rows = 1;
    std::int64_t chunk = 1;
    bool sparse = true;
    /// Each list is filled up with zeros to a multiple of this many entries.
    std::int64_t multiple = 1;
    /// The first entry of each list, and one more for the end.
    Buffer starts;
    /// If `sparse`: for each entry, its position counted from the start of its chunk.
    Buffer positions;
    /// For each entry, `rows` weights.
    Buffer values;

    std::int64_t entries() const { return values.size / rows; }
};

/// How many entries sparse lists have, in blocks of `rows` channels.
template <class Weight>
std::int64_t count_entries(const ConvShape& shape, const std::vector<Weight>& weights,
                           std::int64_t rows);

/// Fills the buffers of `form`. `weights` is in ONNX's order. They are floats or, for training,
/// integers that say where to find them.
template <class Weight>
PackedWeights pack_weights(Device& device, const ConvShape& shape,
                           const std::vector<Weight>& weights, PackedWeights form);

}  // namespace espalier
