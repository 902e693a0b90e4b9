#include "runtime/kernel_choice.h"

#include <array>

namespace espalier {
namespace {

struct SparseKernel {
    std::int64_t rows;
    /// What one stored weight costs, where a weight of the dense kernel costs 1. A single weight
    /// needs a load for each multiply-add, and a block shares that load among four. Both are set
    /// above what bench/layers measures, so that a close call goes to the dense kernel.
    double cost;
};

constexpr std::array sparse_kernels{SparseKernel{1, 2.8}, SparseKernel{4, 1.5}};

}  // namespace

std::optional<std::int64_t> choose_sparse_rows(const ConvShape& shape,
                                               const std::vector<float>& weights) {
    std::optional<std::int64_t> choice;
    auto least = static_cast<double>(weights.size());
    for (const SparseKernel& kernel : sparse_kernels) {
        const double cost =
            kernel.cost *
            static_cast<double>(kernel.rows * count_entries(shape, weights, kernel.rows));
        if (cost < least) {
            least = cost;
            choice = kernel.rows;
        }
    }
    return choice;
}

}  // namespace espalier
