#include "runtime/kernel_choice.h"

#include <algorithm>

namespace espalier {
namespace {

/// What one stored weight costs. A lone weight needs a load for each multiply-add, and a block
/// shares that load among four; with under four vectors of pixels, a lone weight also waits for the
/// multiply-add before it. A wide work-item works out an address for each load too. The figures are
/// above those of bench_layers, so a close call goes dense. None has been measured on a GPU.
double weight_cost(ConvKernel kernel, KernelShape shape, std::int64_t vectors) {
    const bool wide = shape == KernelShape::wide;
    switch (kernel) {
        case ConvKernel::dense:
            break;
        case ConvKernel::sparse:
            if (wide) return 5.0;
            return vectors < 4 ? 7.0 : 2.6;
        case ConvKernel::sparse_block4:
            return wide ? 2.0 : 1.4;
    }
    return 1;
}

}  // namespace

StoredWeights count_stored_weights(const ConvShape& shape, const std::vector<float>& weights) {
    StoredWeights stored{{ConvKernel::dense, std::ssize(weights)}};
    for (const ConvKernel kernel : {ConvKernel::sparse, ConvKernel::sparse_block4}) {
        const auto rows = static_cast<std::int64_t>(kernel);
        stored[kernel] = rows * count_entries(shape, weights, rows);
    }
    return stored;
}

ConvKernel choose_kernel(const StoredWeights& stored, KernelShape shape, std::int64_t vectors) {
    return std::ranges::min_element(stored, {},
                                    [&](const auto& entry) {
                                        return static_cast<double>(entry.second) *
                                               weight_cost(entry.first, shape, vectors);
                                    })
        ->first;
}

}  // namespace espalier
