// An integer layer's weights as its kernels read them.
//
// The weights that meet one word of the input make a word too. So the layer is a convolution of
// words, with the lists and the bands of one in floats, and a block of 1x4 zeros is one zero.
#pragma once

#include "engine/integers/bytes.h"
#include "engine/integers/word_kernel.h"
#include "graph/integer_layers.h"

namespace espalier {

struct IntegerWeights {
    /// A group has whole words of inputs, which `inputs` counts, and of outputs.
    std::int64_t groups = 1, inputs = 1, outputs = 1;
    KernelChoice choice;
    /// A depthwise filter has no lists, only values: see `filter_words`.
    PackedWeights lists;
    std::int64_t tile_vectors = 1;
    /// For each output channel, as in `Rescaling`. A bias makes up for the input's zero point.
    Buffer biases, scales, offsets;

    bool is_filter() const { return !lists.starts; }
};

struct IntegerUse {
    int input_zero_point = 0;
    bool makes_bytes = true;
    bool skip_zeros = true;
    /// In the wide shape, in place of the one that its zeros suggest.
    std::optional<ConvSchedule> schedule;
};

/// `levels` is in ONNX's order.
IntegerWeights pack_integers(Engine& engine, const ByteProducts& products, const ConvShape& shape,
                             const std::vector<float>& levels, const Rescaling& rescaling,
                             IntegerUse use);

}  // namespace espalier
