#include "engine/tensor/layout.h"

#include <algorithm>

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
    return {shape[0], shape[1], element_count(shape) / (shape[0] * shape[1])};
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

}  // namespace

void put_in_device_order(const Shape& shape, const std::vector<float>& values,
                         std::vector<float>& ordered) {
    swap_into(values, to_device_order(shape), ordered);
}

void put_in_graph_order(const Shape& shape, const std::vector<float>& ordered,
                        std::vector<float>& values) {
    swap_into(ordered, to_device_order(shape).undone(), values);
}

bool lies_in_graph_order(const Shape& shape) {
    return to_device_order(shape).moves_nothing();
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

}  // namespace espalier
