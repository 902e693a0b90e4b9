#include "engine/tensor/lines.h"

#include "engine/tensor/view.h"

namespace espalier {

Lines lines_along(const Shape& shape, std::size_t axis) {
    const std::int64_t inner = device_order(shape).steps[axis];
    return {element_count(shape) / (shape[axis] * inner), shape[axis], inner};
}

std::vector<Lines> summing_passes(const Shape& shape, const Shape& kept) {
    std::vector<Lines> passes;
    Shape left = shape;
    for (std::size_t place = shape.size(); place-- > 0;) {
        const std::size_t axis = place < 2 && shape.size() > 1 ? 1 - place : place;
        if (left[axis] == kept[axis]) continue;
        const Lines lines = lines_along(left, axis);
        left[axis] = 1;
        if (!passes.empty() && passes.back().inner == lines.inner) {
            passes.back() = {lines.outer, lines.length * passes.back().length, lines.inner};
        } else {
            passes.push_back(lines);
        }
    }
    if (passes.empty()) passes.push_back({.inner = element_count(shape)});
    return passes;
}

Rows channel_rows(const Shape& shape) {
    const std::int64_t channels = shape.size() < 2 ? 1 : shape[1];
    return {channels, element_count(shape) / channels};
}

Rows plane_rows(const Shape& shape) {
    return {shape[0] * shape[1], plane_size(shape)};
}

}  // namespace espalier
