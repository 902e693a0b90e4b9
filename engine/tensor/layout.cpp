#include "engine/tensor/layout.h"

#include <algorithm>

#include "kernels_cl/tensor/elementwise.h"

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

void swap_into(const std::vector<float>& x, Swap swap, std::vector<float>& y) {
    y.resize(x.size());
    for (std::int64_t a = 0; a < swap.first; ++a) {
        for (std::int64_t b = 0; b < swap.second; ++b) {
            std::copy_n(&x[(a * swap.second + b) * swap.inner], swap.inner,
                        &y[(b * swap.first + a) * swap.inner]);
        }
    }
}

std::vector<float> swapped(const std::vector<float>& x, Swap swap) {
    std::vector<float> y;
    swap_into(x, swap, y);
    return y;
}

}  // namespace

void write_activation(Device& device, const Buffer& buffer, const Tensor& tensor,
                      Device::Copying when) {
    const Swap swap = to_device_order(tensor.shape);
    if (swap.moves_nothing()) {
        device.write(buffer, tensor.values, when);
    } else {
        device.write(buffer, swapped(tensor.values, swap));
    }
}

void put_in_device_order(const Shape& shape, const std::vector<float>& values,
                         std::vector<float>& ordered) {
    swap_into(values, to_device_order(shape), ordered);
}

void read_activation(Device& device, const Buffer& buffer, const Shape& shape, Tensor& tensor) {
    tensor.shape = shape;
    tensor.values.resize(element_count(shape));
    device.read(buffer, tensor.values);
    const Swap swap = to_device_order(shape).undone();
    if (!swap.moves_nothing()) tensor.values = swapped(tensor.values, swap);
}

Tensor read_activation(Device& device, const Buffer& buffer, const Shape& shape) {
    Tensor tensor;
    read_activation(device, buffer, shape, tensor);
    return tensor;
}

bool same_device_order(const Shape& from, const Shape& to) {
    const Swap before = to_device_order(from);
    const Swap after = to_device_order(to);
    return before == after || (before.moves_nothing() && after.moves_nothing());
}

bool shares_buffer(const Operator& op, const Shape& from, const Shape& to) {
    const auto keeps_values = []<class Op>(const Op&) {
        return Reshaping<Op> || std::same_as<Op, Dropout>;
    };
    return std::visit(keeps_values, op) && same_device_order(from, to);
}

Launch reshape(Device& device, const Shape& from, const Buffer& x, const Shape& to,
               const Buffer& y) {
    if (to_device_order(from).moves_nothing())
        return copy(device, {x, row_major(to)}, activation(y, to));
    if (to_device_order(to).moves_nothing())
        return copy(device, activation(x, from), {y, row_major(from)});
    const Buffer plain = device.workspace(element_count(from));
    return in_sequence("copy", {copy(device, activation(x, from), {plain, row_major(from)}),
                                copy(device, {plain, row_major(to)}, activation(y, to))});
}

}  // namespace espalier
