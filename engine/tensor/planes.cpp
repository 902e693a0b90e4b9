#include "engine/tensor/planes.h"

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

}  // namespace espalier
