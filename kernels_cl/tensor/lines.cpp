#include "kernels_cl/tensor/lines.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/tensor/view.h"
#include "kernels_cl/tensor/lines.cl.h"
#include "kernels_cl/tensor/pointwise.h"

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

Launch bind_lines(Device& device, const Program& program, const char* kernel, Lines lines,
                  std::vector<Argument> arguments) {
    const std::int64_t bundles = lines.inner == 1
                                     ? divide_up(lines.outer, device.lanes())
                                     : lines.outer * divide_up(lines.inner, device.lanes());
    const std::int64_t piece =
        divide_up(piece_size(device, bundles * lines.length, 1), lines.length);
    std::array<cl_int, 5> argument{};
    std::ranges::copy(std::array{lines.outer, lines.length, lines.inner, bundles, piece},
                      argument.begin());
    arguments.insert(arguments.begin(), argument);
    return device.bind(program, kernel, {}, {divide_up(bundles, piece)}, std::move(arguments));
}

Launch line_sums(Device& device, Lines lines, const Buffer& x, float factor, const Buffer& sums) {
    constexpr std::int64_t shortest_row = 16;
    if (lines.inner == 1 && lines.length >= shortest_row)
        return row_sums(device, {lines.outer, lines.length}, x, factor, sums);
    return bind_lines(device, lines_cl, "line_sums", lines, {x, sums, factor});
}

Launch line_maxima(Device& device, Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                   const Buffer& places) {
    return bind_lines(device, lines_cl, "line_maxima", lines, {x, maxima, places, last});
}

Launch softmax(Device& device, Lines lines, bool log, const Buffer& x, const Buffer& y) {
    return bind_lines(device, lines_cl, "softmax", lines, {x, y, log});
}

}  // namespace espalier
