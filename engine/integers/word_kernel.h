// Chooses the kernel, the lists and the tile for a convolution of words.
#pragma once

#include "engine/conv/kernel_choice.h"
#include "engine/conv/packed_weights.h"

namespace espalier {

/// How a device multiplies bytes.
struct ByteProducts {
    /// Some add two neighbouring products in 16 bits. The positive weights of such a pair may sum
    /// to this at most, and so may the negative ones. Larger weights are split among several words.
    int pair_limit = 256;
    /// The kernel takes 128 from each byte of the input.
    bool is_signed = false;
    /// Whether four products and their sum take one instruction.
    bool is_one_instruction = false;
    /// Whether it has a kernel for the lists of engine/conv/quartets.h.
    bool takes_quartets = false;
    /// Whether it has one for 3x3 depthwise filters.
    bool takes_filters = false;
};

/// The words of each filter. Where some must be split, each word's taps come `parts` times over.
struct WordFilters {
    std::vector<std::int32_t> words;
    std::int64_t parts = 1;

    ConvShape listed(ConvShape shape) const {
        shape.planes.y.kernel *= parts;
        return shape;
    }
};

struct WordKernel {
    KernelChoice choice;
    WeightForm form;
    std::int64_t tile_vectors = 1;
};

/// The inputs of `shape` are counted in words. Only the wide shape takes a `schedule`.
WordKernel choose_word_kernel(const DeviceInfo& device, const ByteProducts& products,
                              const ConvShape& shape, const WordFilters& filters, bool skip_zeros,
                              const std::optional<ConvSchedule>& schedule);

std::string integer_kernel_name(ConvKernel kernel);

/// Shapes with the same number here get the same lists.
int size_class(const DeviceInfo& device, const ConvShape& shape);

}  // namespace espalier
