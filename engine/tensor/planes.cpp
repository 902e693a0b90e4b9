#include "engine/tensor/planes.h"

#include <algorithm>

#include "base/error.h"

namespace espalier {

Planes planes_under(const std::vector<WindowAxis>& axes, std::int64_t count) {
    if (axes.size() > 3) {
        throw InputError(
            "its window has {} axes, and the OpenCL kernels take up to 3\n"
            "  `espalier infer --engine reference` can run it",
            axes.size());
    }
    const Planes planes{count, axes.size() > 1 ? axes[axes.size() - 2] : WindowAxis{}, axes.back()};
    // Kernels form 32-bit addresses in the padding before they mask them.
    const auto padded = [](const WindowAxis& axis) {
        return axis.pad_begin + axis.pad_end + axis.span() + axis.stride;
    };
    element_count({padded(planes.y), planes.x.input + padded(planes.x)});
    return planes;
}

Defines window_defines(const Planes& planes) {
    return Defines{}
        .set("KERNEL_Y", planes.y.kernel)
        .set("KERNEL_X", planes.x.kernel)
        .set("STRIDE_Y", planes.y.stride)
        .set("STRIDE_X", planes.x.stride)
        .set("DILATION_Y", planes.y.dilation)
        .set("DILATION_X", planes.x.dilation);
}

PlanesArgument planes_argument(const Planes& planes) {
    const auto& [count, y, x] = planes;
    PlanesArgument argument;
    std::ranges::copy(std::array{count, y.input, x.input, y.output, x.output, y.pad_begin,
                                 x.pad_begin, y.pad_end, x.pad_end},
                      argument.begin());
    return argument;
}

}  // namespace espalier
