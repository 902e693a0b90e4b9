// The operators of an engine that computes in integers. Each gives exactly the bytes of
// graph/reference/integers.h. Activations lie as bytes.h says, in buffers of int8.
#pragma once

#include "engine/integers/integer_weights.h"

namespace espalier {

/// A float goes to the nearest level within the limits, and so to a byte.
struct Rounding {
    Bounds limits;
    int zero_point = 0;
};

/// The levels of a layer, and those of `other`, are each multiplied by their factor and added.
struct Addition {
    float factor = 1;
    Buffer other;
    int other_zero_point = 0;
    float other_factor = 1;
    Rounding rounding;
};

/// A convolution or linear layer, and what follows it in the same launch, in that order.
struct IntegerConv {
    Planes planes;
    /// Of its output.
    std::int64_t channels = 0;
    IntegerWeights weights;
    int input_zero_point = 0;
    /// With none it makes floats, and nothing follows.
    std::optional<Rounding> rounding;
    std::optional<Addition> addition;
    std::optional<ByteTable> table;
    /// In the wide shape. Its kernel is that of the weights.
    ConvSchedule schedule;

    ConvShape in_words() const { return {planes, weights.groups, weights.inputs, weights.outputs}; }
};

/// The levels of `planes` of words are blended in depth, down and then across, and multiplied by
/// `factor`.
struct ByteBlend {
    std::int64_t planes = 1, depth = 1, height = 1, width = 1;
    AxisTaps deep, down, across;
    int zero_point = 0;
    float factor = 1;
    Rounding rounding;
};

class IntegerEngine {
public:
    virtual ~IntegerEngine() = default;

    virtual ByteProducts byte_products() const = 0;

    /// From an activation of floats, and back. A NaN becomes the zero point.
    virtual Launch to_bytes(Rows channels, const ByteGrid& grid, const Buffer& x,
                            const Buffer& y) = 0;
    virtual Launch to_floats(Rows channels, const ByteGrid& grid, const Buffer& x,
                             const Buffer& y) = 0;

    /// If there is a `filter`, `x` first passes through that, and `layer` is pointwise with one
    /// group. A layer whose weights are a filter has a rounding, and no addition.
    virtual Launch integer_conv(const IntegerConv& layer, const std::optional<IntegerConv>& filter,
                                const Buffer& x, const Buffer& y) = 0;

    virtual Launch add_bytes(int zero_point, const Addition& addition, const Buffer& x,
                             const Buffer& y) = 0;

    /// `count` bytes, each from its own offset on. With no table they are copied.
    virtual Launch look_up(const std::optional<ByteTable>& table, std::int64_t count,
                           const Buffer& x, std::int64_t x_offset, const Buffer& y,
                           std::int64_t y_offset) = 0;

    /// The same a byte at a time, for what does not move in whole words.
    virtual Launch move_bytes(const std::optional<ByteTable>& table, std::vector<ByteRun> runs,
                              const Buffer& x, const Buffer& y) = 0;

    /// `planes` are of words, and each window meets the input.
    virtual Launch max_pool_bytes(const Planes& planes, const Buffer& x, const Buffer& y) = 0;

    /// So are those of `shape`. Its window has at most `most_byte_median_taps`, and any unfolding
    /// is left to the caller.
    virtual Launch median_bytes(const PoolShape& shape, int zero_point, const Buffer& x,
                                const Buffer& y) = 0;

    virtual Launch blend_bytes(const ByteBlend& blend, const Buffer& x, const Buffer& y) = 0;

    /// For each plane of words, the sums of its four channels' levels, times `factor`.
    virtual Launch average_bytes(Rows planes, int zero_point, float factor,
                                 const Rounding& rounding, const Buffer& x, const Buffer& y) = 0;
};

}  // namespace espalier
