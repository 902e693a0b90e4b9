#include "kernels_cl/conv/columns.h"

#include "base/arithmetic.h"
#include "kernels_cl/conv/columns.cl.h"
#include "kernels_cl/tensor/planes.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

Launch to_columns(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& columns) {
    if (shape.planes.pointwise()) return in_sequence("to_columns", {});
    const Planes& planes = shape.planes;
    const Rows written{shape.groups * shape.filter_size(),
                       device.wide() ? planes.output_pixels() : planes.count * planes.y.output};
    const std::int64_t piece = piece_size(device, written.count * written.length, 1);
    return device.bind(columns_cl, "to_columns", window_defines(shape.planes),
                       {divide_up(written.length, piece), written.count},
                       {x, columns, planes_argument(shape.planes), piece});
}

Launch from_columns(Device& device, const ConvShape& shape, const Buffer& columns,
                    const Buffer& dx) {
    const Planes& planes = shape.planes;
    if (planes.pointwise()) return in_sequence("from_columns", {});
    const std::int64_t channels = shape.groups * shape.inputs;
    const std::int64_t count =
        device.wide() ? planes.input_pixels() : planes.count * planes.y.input;
    const std::int64_t piece = piece_size(device, channels * count, 1);
    return device.bind(columns_cl, "from_columns", window_defines(planes),
                       {divide_up(count, piece), channels},
                       {columns, dx, planes_argument(planes), piece});
}

}  // namespace espalier
