#include "kernels_cl/layout.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels_cl/layout.cl.h"
#include "kernels_cl/pointwise.h"

namespace espalier {
namespace {

/// x[first][second][inner] becomes y[second][first][inner].
struct Swap {
    std::int64_t first;
    std::int64_t second;
    std::int64_t inner;

    Swap undone() const { return {second, first, inner}; }
    bool moves_nothing() const { return first == 1 || second == 1; }
    bool operator==(const Swap&) const = default;
};

Swap to_device_order(const Shape& shape) {
    if (shape.size() < 2) return {1, 1, element_count(shape)};
    return {shape[0], shape[1], plane_size(shape)};
}

std::vector<float> swapped(const std::vector<float>& x, Swap swap) {
    std::vector<float> y(x.size());
    for (std::int64_t a = 0; a < swap.first; ++a) {
        for (std::int64_t b = 0; b < swap.second; ++b) {
            std::copy_n(&x[(a * swap.second + b) * swap.inner], swap.inner,
                        &y[(b * swap.first + a) * swap.inner]);
        }
    }
    return y;
}

Launch swap_axes(Device& device, Swap swap, const Buffer& x, const Buffer& y) {
    const std::int64_t size = swap.first * swap.second * swap.inner;
    const std::int64_t piece = piece_size(device, size, 1);
    return device.bind(layout_cl, "swap_axes", {}, {divide_up(size, piece)},
                       {x, y, swap.first, swap.second, swap.inner, piece});
}

}  // namespace

void write_activation(Device& device, const Buffer& buffer, const Tensor& tensor) {
    const Swap swap = to_device_order(tensor.shape);
    if (swap.moves_nothing()) {
        device.write(buffer, tensor.values);
    } else {
        device.write(buffer, swapped(tensor.values, swap));
    }
}

Tensor read_activation(Device& device, const Buffer& buffer, const Shape& shape) {
    const Swap swap = to_device_order(shape).undone();
    Tensor tensor{shape, device.read(buffer, element_count(shape))};
    if (!swap.moves_nothing()) tensor.values = swapped(tensor.values, swap);
    return tensor;
}

bool shares_buffer(const Operator& op, const Shape& from, const Shape& to) {
    if (!std::holds_alternative<Flatten>(op) && !std::holds_alternative<Identity>(op)) return false;
    const Swap before = to_device_order(from);
    const Swap after = to_device_order(to);
    return before == after || (before.moves_nothing() && after.moves_nothing());
}

Launch reshape(Device& device, const Shape& from, const Buffer& x, const Shape& to,
               const Buffer& y) {
    const Buffer in_graph_order = device.workspace(element_count(from));
    return in_sequence("reshape",
                       {swap_axes(device, to_device_order(from).undone(), x, in_graph_order),
                        swap_axes(device, to_device_order(to), in_graph_order, y)});
}

}  // namespace espalier
