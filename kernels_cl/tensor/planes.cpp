#include "kernels_cl/tensor/planes.h"

#include "engine/device/of_ints.h"

namespace espalier {

Defines window_defines(const Planes& planes) {
    return Defines{}
        .set("KERNEL_Y", planes.y.kernel)
        .set("KERNEL_X", planes.x.kernel)
        .set("STRIDE_Y", planes.y.stride)
        .set("STRIDE_X", planes.x.stride)
        .set("DILATION_Y", planes.y.dilation)
        .set("DILATION_X", planes.x.dilation);
}

shared::Planes planes_argument(const Planes& planes) {
    const auto& [count, y, x] = planes;
    return of_ints<shared::Planes>(count, y.input, x.input, y.output, x.output, y.pad_begin,
                                   x.pad_begin, y.pad_end, x.pad_end);
}

shared::Channels channels_argument(const ConvShape& shape) {
    return of_ints<shared::Channels>(shape.groups, shape.inputs, shape.outputs);
}

}  // namespace espalier
