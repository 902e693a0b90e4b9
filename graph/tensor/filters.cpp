#include "graph/tensor/filters.h"

#include <algorithm>

#include "base/error.h"

namespace espalier {

Tensor flip_filters(Tensor weight) {
    const std::int64_t taps = plane_size(weight.shape);
    for (auto kernel = weight.values.begin(); kernel != weight.values.end(); kernel += taps)
        std::reverse(kernel, kernel + taps);
    return weight;
}

Tensor swap_filter_axes(const Tensor& weight, std::int64_t groups) {
    if (weight.shape.size() < 2 || groups < 1 || weight.shape[0] % groups != 0) {
        throw InputError("its weight {} does not divide into {} groups", format_shape(weight.shape),
                         groups);
    }
    const std::int64_t rows = weight.shape[0] / groups;
    const std::int64_t columns = weight.shape[1];
    const std::int64_t taps = plane_size(weight.shape);
    Tensor swapped = weight;
    swapped.shape[0] = groups * columns;
    swapped.shape[1] = rows;
    for (std::int64_t row = 0; row < weight.shape[0]; ++row) {
        for (std::int64_t column = 0; column < columns; ++column) {
            const std::int64_t to = (row / rows * columns + column) * rows + row % rows;
            std::copy_n(&weight.values[(row * columns + column) * taps], taps,
                        &swapped.values[to * taps]);
        }
    }
    return swapped;
}

}  // namespace espalier
