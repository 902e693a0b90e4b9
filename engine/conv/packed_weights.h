// A convolution's weights in the order in which an inference kernel reads them.
#pragma once

#include "engine/conv/conv_shape.h"
#include "engine/device/buffer.h"

namespace espalier {

/// An entry is one position of the filter (channel and tap) for a block of `rows` output channels.
/// Entries are listed by group, then chunk of `chunk` input channels, then block. Sparse lists
/// leave out those that are all zero.
struct WeightForm {
    std::int64_t rows = 1;
    std::int64_t chunk = 1;
    bool sparse = true;
    /// Each list is filled up with zeros to a multiple of this many entries.
    std::int64_t multiple = 1;
    /// The lists are those of paired_rows.h, and `rows` is 2.
    bool paired = false;
    /// They are those of quartets.h, and `rows` is 4.
    bool in_quartets = false;
    /// The weights of an entry are two vectors, which meet one pixel.
    bool along_outputs = false;
};

/// The weights are floats or, for training, integers that say where to find them.
template <class Weight>
struct WeightLists {
    /// The first entry of each list, and one more for the end.
    std::vector<std::int32_t> starts;
    /// If the form is sparse: for each entry, its position counted from the start of its chunk.
    std::vector<std::int32_t> positions;
    /// For each entry, a weight for each row.
    std::vector<Weight> values;
};

/// In halves, each weight is under 1 over this, so that a sum of so many products cannot overflow.
inline constexpr std::int64_t most_half_products = 16;

/// The same lists on a device.
struct PackedWeights {
    WeightForm form;
    Buffer starts, positions, values;
    /// If the values are halves: the power of two that each output channel's sum is multiplied by.
    Buffer scales;

    std::int64_t entries() const { return values.size() / form.rows; }
};

/// How many entries sparse lists have, in blocks of `rows` channels.
template <class Weight>
std::int64_t count_entries(const ConvShape& shape, const std::vector<Weight>& weights,
                           std::int64_t rows);

/// `weights` is in ONNX's order.
template <class Weight>
WeightLists<Weight> list_entries(const ConvShape& shape, const std::vector<Weight>& weights,
                                 const WeightForm& form);

}  // namespace espalier
