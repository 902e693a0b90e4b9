#include "graph/reference/integers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/reference/reference.h"

namespace espalier {
namespace {

Tensor levels_in(Tensor tensor, const ByteGrid& grid) {
    for (float& value : tensor.values)
        value = static_cast<float>(grid.byte_of(value) - grid.zero_point);
    return tensor;
}

/// The other reference adds up in doubles, which hold any such sum.
Tensor weighted_sums(const Graph& graph, const IntegerLayer& layer, const Tensor& x) {
    const auto [biases, scales, offsets] = rescaling_of(graph, layer);
    const Tensor weight = levels_of(graph, *layer.node, 1).value();
    const Tensor bias{{std::ssize(biases)}, biases};
    Tensor y = run_reference(layer.node->op, {&x, &weight, &bias});
    const std::int64_t plane = plane_size(y.shape);
    for (std::int64_t i = 0; i < std::ssize(y.values); ++i) {
        const std::int64_t m = i / plane % y.shape[1];
        y.values[i] = rounded_product(y.values[i], scales[m]) + offsets[m];
    }
    return y;
}

Tensor averages(const IntegerLayer& layer, const Tensor& x) {
    Tensor y = run_reference(layer.node->op, {&x});
    const std::int64_t plane = plane_size(x.shape);
    for (std::int64_t i = 0; i < std::ssize(y.values); ++i) {
        const float* first = &x.values[i * plane];
        y.values[i] = static_cast<float>(std::accumulate(first, first + plane, 0.0)) *
                      level_factor(layer, 0, plane);
    }
    return y;
}

/// Along each axis in turn, from the first.
Tensor blended(const IntegerLayer& layer, Tensor x) {
    const Shape input = x.shape;
    std::int64_t inner = std::ssize(x.values);
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
        const AxisTaps taps = blend_taps(*layer.node, axis, input);
        inner /= input[axis];
        Tensor y{x.shape};
        y.shape[axis] = std::ssize(taps);
        y.values.resize(element_count(y.shape));
        for (std::int64_t i = 0; i < std::ssize(y.values); ++i) {
            const float* line =
                &x.values[i / inner / y.shape[axis] * input[axis] * inner + i % inner];
            for (const Tap& tap : taps[i / inner % y.shape[axis]])
                y.values[i] += rounded_product(tap.weight, line[tap.source * inner]);
        }
        x = std::move(y);
    }
    for (float& value : x.values) value *= level_factor(layer, 0);
    return x;
}

Tensor sums(const IntegerLayer& layer, std::vector<Tensor> terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const float factor = level_factor(layer, i);
        for (float& value : terms[i].values) value *= factor;
    }
    return run_reference(layer.node->op, {terms.data(), &terms[1]});
}

}  // namespace

Tensor run_reference(const Graph& graph, const IntegerLayer& layer,
                     const std::vector<const Tensor*>& inputs) {
    std::vector<Tensor> levels;
    levels.reserve(layer.inputs.size());
    for (const ByteGrid& grid : layer.inputs)
        levels.push_back(levels_in(*inputs[levels.size()], grid));
    Tensor y = has_weights(*layer.node) ? weighted_sums(graph, layer, levels[0])
               : blends(*layer.node)    ? blended(layer, std::move(levels[0]))
               : levels.size() == 1     ? averages(layer, levels[0])
                                        : sums(layer, std::move(levels));
    if (!layer.grid) return y;
    for (float& value : y.values)
        value = layer.grid->scale *
                std::clamp(std::nearbyint(value), layer.limits.low, layer.limits.high);
    return y;
}

}  // namespace espalier
