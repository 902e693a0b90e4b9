#include "kernels_cl/tensor/lines.h"

#include "base/arithmetic.h"
#include "engine/device/of_ints.h"
#include "kernels_cl/tensor/lines.cl.h"
#include "kernels_cl/tensor/pointwise.h"
#include "kernels_cl/tensor/shared.h"

namespace espalier {

Launch bind_lines(Device& device, const Program& program, const char* kernel, Lines lines,
                  std::vector<Argument> arguments) {
    const std::int64_t bundles = lines.inner == 1
                                     ? divide_up(lines.outer, device.lanes())
                                     : lines.outer * divide_up(lines.inner, device.lanes());
    const std::int64_t piece =
        divide_up(piece_size(device, bundles * lines.length, 1), lines.length);
    arguments.insert(arguments.begin(), of_ints<shared::Lines>(lines.outer, lines.length,
                                                               lines.inner, bundles, piece));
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
