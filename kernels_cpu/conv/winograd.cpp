#include "kernels_cpu/conv/winograd.h"

#include <cmath>

#include "engine/conv/bands.h"
#include "engine/conv/winograd.h"
#include "kernels_cpu/conv/layer.h"

namespace espalier {
namespace {

/// Cycles for a vector. They need only rank the divisions.
constexpr double to_transpose = 4;
constexpr double to_transform = 3;
constexpr double to_fetch_weight = 3;

struct Division {
    std::int64_t rows, columns, panels;
    std::int64_t slabs = 0;
    std::int64_t items = 0;
    std::int64_t scratch_floats = 0;
    double cycles = INFINITY;
};

Division weigh(const DeviceInfo& device, const ConvShape& shape, std::int64_t side, Division cut) {
    const auto& [images, y, x] = shape.planes;
    const std::int64_t lanes = device.lanes();
    const std::int64_t size = side + 2;
    const std::int64_t points = size * size;
    const std::int64_t blocks = divide_up(shape.inputs, lanes);
    const std::int64_t tiles = cut.rows * cut.columns * x.dilation;
    const std::int64_t width = (cut.columns * side + 2) * x.dilation;
    cut.slabs = divide_up(divide_up(shape.outputs, 2 * lanes), cut.panels);
    cut.items = images * y.dilation * divide_up(tiles_along(y, side), cut.rows) *
                divide_up(tiles_along(x, side), cut.columns) * shape.groups * cut.slabs;
    cut.scratch_floats =
        lanes * (points * ((blocks + 2) * tiles + 2) + size * (width + 2 * lanes + 1));

    const double moved = to_transpose * real((cut.rows * side + 2) * round_up(width, lanes)) +
                         to_transform * real(points * tiles);
    const double products = real(points * blocks * lanes * 2 * cut.panels) *
                            (to_fetch_weight + 0.5 * real(std::max<std::int64_t>(tiles, 4)));
    const double crowding = real(cut.scratch_floats * float_bytes) / real(device.local_bytes);
    cut.cycles = (moved * real(blocks + 2 * cut.panels) + products) *
                 (real(divide_up(cut.items, device.compute_units)) + 0.1) * (1 + 0.25 * crowding);
    return cut;
}

Division divide(const DeviceInfo& device, const ConvShape& shape, std::int64_t side) {
    Division best{};
    for (const std::int64_t rows : part_sizes(tiles_along(shape.planes.y, side))) {
        for (const std::int64_t columns : part_sizes(tiles_along(shape.planes.x, side))) {
            for (const std::int64_t panels :
                 part_sizes(divide_up(shape.outputs, 2 * device.lanes()))) {
                const Division tried = weigh(device, shape, side, {rows, columns, panels});
                if (tried.cycles < best.cycles) best = tried;
            }
        }
    }
    return best;
}

}  // namespace

Launch conv_winograd(Cpu& cpu, const ConvCall& call, const Buffer& x) {
    const std::int64_t side = winograd_side(cpu.info(), call.shape);
    const Division cut = divide(cpu.info(), call.shape, side);
    const simd::WinogradJob job{layer_of(call, x),   narrow(side),       narrow(cut.rows),
                                narrow(cut.columns), narrow(cut.panels), narrow(cut.slabs)};
    return cpu.bind(std::string(winograd_kernel_name), cut.items, cut.scratch_floats,
                    buffers_of(call, x), items_of(cpu, cpu.kernels().winograd, job));
}

}  // namespace espalier
