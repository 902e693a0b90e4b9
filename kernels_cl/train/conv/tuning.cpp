#include "kernels_cl/train/conv/tuning.h"

#include <fmt/core.h>

namespace espalier {

std::string training_device_name(const DeviceInfo& device) {
    return fmt::format("{} ({})", device.name,
                       device.shape == KernelShape::wide ? 0 : device.vector_width);
}

std::string work_name(const ConvShape& shape, Pass pass) {
    const auto along = [](const WindowAxis& axis) {
        return fmt::format("{}>{} k{} s{} d{}", axis.input, axis.output, axis.kernel, axis.stride,
                           axis.dilation);
    };
    return fmt::format("{}, {} groups of {}>{}, {} planes, {}, {}", pass_names.of(pass),
                       shape.groups, shape.inputs, shape.outputs, shape.planes.count,
                       along(shape.planes.y), along(shape.planes.x));
}

}  // namespace espalier
