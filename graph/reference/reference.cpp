#include "graph/reference/reference.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/operators/axes.h"
#include "graph/reference/conv.h"
#include "graph/reference/functions.h"
#include "graph/reference/integers.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

using Sources = std::vector<std::int64_t>;

bool has_nan(const std::vector<float>& values) {
    return std::ranges::any_of(values, [](float value) { return std::isnan(value); });
}

double dot(const float* left, const float* right, std::int64_t count) {
    double sum = 0;
    for (std::int64_t i = 0; i < count; ++i) sum += static_cast<double>(left[i]) * right[i];
    return sum;
}

double total(const float* values, std::int64_t count) {
    double sum = 0;
    for (std::int64_t i = 0; i < count; ++i) sum += values[i];
    return sum;
}

float lower_median(std::vector<float>& values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

/// The index on each axis of element `flat`.
Shape position_of(std::int64_t flat, const Shape& shape) {
    Shape position(shape.size());
    for (std::size_t i = shape.size(); i-- > 0; flat /= shape[i]) position[i] = flat % shape[i];
    return position;
}

/// The inverse. It broadcasts: leading indices that `shape` lacks, and those on axes of size 1, are
/// ignored.
std::int64_t flat_index(const Shape& position, const Shape& shape) {
    std::int64_t flat = 0;
    for (std::size_t i = 0; i < shape.size(); ++i)
        flat = flat * shape[i] + (shape[i] == 1 ? 0 : position[position.size() - shape.size() + i]);
    return flat;
}

/// The distance between neighbours along `axis`.
std::int64_t stride_along(const Shape& shape, std::size_t axis) {
    return element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end()});
}

float at(const Tensor& tensor, const Shape& position) {
    return tensor.values[flat_index(position, tensor.shape)];
}

/// The values along `axis` through `position`.
std::vector<float> line_of(const Tensor& tensor, Shape position, std::size_t axis) {
    std::vector<float> line;
    for (position[axis] = 0; position[axis] < tensor.shape[axis]; ++position[axis])
        line.push_back(at(tensor, position));
    return line;
}

/// Fills `y`, which already has its shape.
struct Evaluate {
    const std::vector<const Tensor*>& inputs;
    const Tensor& x;
    Tensor& y;

    double bias(std::int64_t channel) const {
        return inputs.size() > 2 ? inputs[2]->values[channel] : 0;
    }

    /// Sets each element of `out` to `value(its position)`.
    static void fill(Tensor& out, const auto& value) {
        Shape position(out.shape.size());
        for (float& element : out.values) {
            element = static_cast<float>(value(std::as_const(position)));
            for (std::size_t i = position.size(); i-- > 0 && ++position[i] == out.shape[i];)
                position[i] = 0;
        }
    }

    void operator()(const Resampling auto& op) const {
        Tensor from = x;
        for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
            const AxisTaps taps = axis_taps(op, axis, x.shape[axis]);
            Shape shape = from.shape;
            shape[axis] = y.shape[axis];
            Tensor to = filled(shape, 0);
            const std::int64_t stride = stride_along(shape, axis);
            auto next = to.values.begin();
            for (std::int64_t start = 0; next != to.values.end(); start += x.shape[axis] * stride) {
                for (const std::vector<Tap>& blended : taps) {
                    for (std::int64_t i = start; i < start + stride; ++i) {
                        double sum = blended.empty() ? padding_of(op) : 0;
                        for (const Tap& tap : blended)
                            sum += double{tap.weight} * from.values[i + tap.source * stride];
                        *next++ = static_cast<float>(sum);
                    }
                }
            }
            from = std::move(to);
        }
        y = std::move(from);
    }

    /// Appends what a window sees of one plane. Padding reads as `padding`.
    void gather(std::int64_t plane, const Sources& sources, float padding,
                std::vector<float>& seen) const {
        const float* values = &x.values[plane * (std::ssize(x.values) / (x.shape[0] * x.shape[1]))];
        for (const std::int64_t source : sources)
            seen.push_back(source < 0 ? padding : values[source]);
    }

    template <class Reduce>
    void pool(const Window& window, Border border, float padding, Reduce reduce) const {
        const std::vector<WindowAxis> axes = place_window(window, x.shape);
        const std::int64_t positions = plane_size(y.shape);
        std::vector<float> seen;
        for (std::int64_t position = 0; position < positions; ++position) {
            const Sources sources = window_sources(axes, position, border);
            for (std::int64_t plane = 0; plane < x.shape[0] * x.shape[1]; ++plane) {
                seen.clear();
                gather(plane, sources, padding, seen);
                y.values[plane * positions + position] =
                    has_nan(seen) ? NAN : reduce(seen, sources);
            }
        }
    }

    void operator()(const Conv& conv) const { reference_conv(conv, inputs, y); }
    void operator()(const ConvTranspose& conv) const { reference_conv(conv, inputs, y); }

    void operator()(const Linear&) const {
        const std::int64_t features = x.shape[1];
        for (std::int64_t n = 0; n < y.shape[0]; ++n) {
            for (std::int64_t m = 0; m < y.shape[1]; ++m) {
                y.values[n * y.shape[1] + m] =
                    static_cast<float>(bias(m) + dot(&inputs[1]->values[m * features],
                                                     &x.values[n * features], features));
            }
        }
    }

    void operator()(const BatchNorm& norm) const {
        const std::int64_t plane = plane_size(x.shape);
        for (std::int64_t row = 0; row < x.shape[0] * x.shape[1]; ++row) {
            const std::int64_t c = row % x.shape[1];
            const double scale = inputs[1]->values[c];
            const double mean = inputs[3]->values[c];
            const double spread = std::sqrt(double{inputs[4]->values[c]} + norm.epsilon);
            for (std::int64_t i = row * plane; i < (row + 1) * plane; ++i)
                y.values[i] = static_cast<float>((x.values[i] - mean) / spread * scale + bias(c));
        }
    }

    void operator()(const SampleNorm auto& norm) const {
        const NormAxes axes = norm_axes(norm, x.shape);
        const std::int64_t length = x.shape[axes.first] * stride_along(x.shape, axes.first);
        // This many neighbours share a scale.
        const std::int64_t run = axes.parameters == inputs[1]->shape ? 1 : length;
        for (std::int64_t start = 0; start < std::ssize(x.values); start += length) {
            const double mean = total(&x.values[start], length) / static_cast<double>(length);
            double squares = 0;
            for (std::int64_t i = start; i < start + length; ++i)
                squares += (x.values[i] - mean) * (x.values[i] - mean);
            const double spread = std::sqrt(squares / static_cast<double>(length) + norm.epsilon);
            for (std::int64_t i = start; i < start + length; ++i) {
                const std::int64_t own = i / run % std::ssize(inputs[1]->values);
                y.values[i] = static_cast<float>(
                    (x.values[i] - mean) / spread * inputs[1]->values[own] + bias(own));
            }
        }
    }

    void operator()(const Relu&) const {
        std::ranges::transform(x.values, y.values.begin(),
                               [](float value) { return value < 0 ? 0 : value; });
    }

    void operator()(const MaxPool& max) const {
        pool(max.window, Border::zero, -std::numeric_limits<float>::infinity(),
             [](const std::vector<float>& seen, const Sources&) { return std::ranges::max(seen); });
    }

    void operator()(const AveragePool& average) const {
        pool(average.window, Border::zero, 0,
             [&](const std::vector<float>& seen, const Sources& sources) {
                 const auto counted = std::ranges::count_if(sources, [&](std::int64_t source) {
                     return source >= 0 || (source == in_padding && average.count_padding);
                 });
                 return static_cast<float>(total(seen.data(), std::ssize(seen)) /
                                           static_cast<double>(counted));
             });
    }

    void operator()(const MedianPool& median) const {
        pool(median.window, median.border, 0,
             [](std::vector<float>& seen, const Sources&) { return lower_median(seen); });
    }

    void operator()(const GlobalAveragePool&) const {
        const std::int64_t plane = plane_size(x.shape);
        for (std::int64_t i = 0; i < std::ssize(y.values); ++i) {
            y.values[i] =
                static_cast<float>(total(&x.values[i * plane], plane) / static_cast<double>(plane));
        }
    }

    void pool_planes(const auto& reduce) const {
        const std::int64_t plane = plane_size(x.shape);
        for (std::int64_t i = 0; i < std::ssize(y.values); ++i) {
            std::vector seen(x.values.begin() + i * plane, x.values.begin() + (i + 1) * plane);
            y.values[i] = has_nan(seen) ? NAN : reduce(seen);
        }
    }

    void operator()(const GlobalMaxPool&) const { pool_planes(std::ranges::max); }
    void operator()(const GlobalMedianPool&) const { pool_planes(lower_median); }

    void operator()(const Unary& op) const {
        std::ranges::transform(x.values, y.values.begin(),
                               [&](float value) { return static_cast<float>(apply(op, value)); });
    }

    void operator()(const Binary& op) const {
        fill(y, [&](const Shape& position) {
            return espalier::apply(op, at(x, position), at(*inputs[1], position));
        });
    }

    void operator()(const Softmax& op) const {
        const std::size_t axis = axis_index(op.axis, x.shape.size());
        const Shape starts = with_unit_axes(x.shape, {op.axis});
        for (std::int64_t start = 0; start < element_count(starts); ++start) {
            Shape position = position_of(start, starts);
            const std::vector<float> line = line_of(x, position, axis);
            const double largest = std::ranges::max(line);
            double sum = 0;
            for (const float value : line) sum += std::exp(value - largest);
            for (const float value : line) {
                const double log_share = value - largest - std::log(sum);
                y.values[flat_index(position, y.shape)] =
                    static_cast<float>(op.log ? log_share : std::exp(log_share));
                ++position[axis];
            }
        }
    }

    void operator()(const Reduce& op) const {
        const Shape kept = with_unit_axes(x.shape, op.axes);
        const bool largest = op.function == Reduce::max;
        std::vector<double> results(y.values.size(), largest ? -INFINITY : 0);
        for (std::int64_t i = 0; i < std::ssize(x.values); ++i) {
            double& result = results[flat_index(position_of(i, x.shape), kept)];
            result = apply(Binary{largest ? Binary::max : Binary::add}, result, x.values[i]);
        }
        const std::size_t count =
            op.function == Reduce::mean ? x.values.size() / y.values.size() : 1;
        for (std::size_t i = 0; i < results.size(); ++i)
            y.values[i] = static_cast<float>(results[i] / static_cast<double>(count));
    }

    void operator()(const MatMul&) const {
        const Tensor& b = *inputs[1];
        fill(y, [&](Shape position) {
            const std::int64_t column = std::exchange(position.back(), 0);
            const float* left = &x.values[flat_index(position, x.shape)];
            position.end()[-2] = 0;
            const float* right = &b.values[flat_index(position, b.shape) + column];
            double sum = 0;
            for (std::int64_t k = 0; k < x.shape.back(); ++k)
                sum += static_cast<double>(left[k]) * right[k * b.shape.back()];
            return sum;
        });
    }

    void operator()(const ArgMax& op) const {
        Tensor indices = filled(with_unit_axes(x.shape, {op.axis}), 0);
        fill(indices, [&](const Shape& position) {
            std::vector<float> line = line_of(x, position, axis_index(op.axis, x.shape.size()));
            if (op.last) std::ranges::reverse(line);
            const auto best =
                has_nan(line)
                    ? std::ranges::find_if(line, [](float value) { return std::isnan(value); })
                    : std::ranges::max_element(line);
            return op.last ? line.end() - best - 1 : best - line.begin();
        });
        y.values = indices.values;
    }

    void operator()(const Dropout&) const { y.values = x.values; }
    void operator()(const Reshaping auto&) const { y.values = x.values; }

    void operator()(const Transpose& op) const {
        fill(y, [&](const Shape& position) {
            Shape source(position.size());
            for (std::size_t i = 0; i < source.size(); ++i) source[op.order[i]] = position[i];
            return at(x, source);
        });
    }

    void operator()(const Slice& op) const {
        const std::vector<Progression> kept = place_slice(op, x.shape);
        fill(y, [&](Shape position) {
            for (std::size_t i = 0; i < kept.size(); ++i)
                position[i] = kept[i].first + position[i] * kept[i].step;
            return at(x, position);
        });
    }

    void operator()(const DepthToSpace& op) const {
        fill(y, [&](const Shape& p) {
            const std::int64_t within = p[2] % op.block * op.block + p[3] % op.block;
            const std::int64_t channel =
                op.blocks_last ? p[1] * op.block * op.block + within : within * y.shape[1] + p[1];
            return at(x, {p[0], channel, p[2] / op.block, p[3] / op.block});
        });
    }

    void operator()(const SpaceToDepth& op) const {
        fill(y, [&](const Shape& p) {
            const std::int64_t within = p[1] / x.shape[1];
            return at(x, {p[0], p[1] % x.shape[1], p[2] * op.block + within / op.block,
                          p[3] * op.block + within % op.block});
        });
    }

    void operator()(const Concat& op) const {
        const std::size_t axis = axis_index(op.axis, y.shape.size());
        const std::int64_t stride = stride_along(y.shape, axis);
        auto next = y.values.begin();
        for (std::int64_t block = 0; next != y.values.end(); ++block) {
            for (const Tensor* input : inputs) {
                const std::int64_t size = input->shape[axis] * stride;
                next = std::copy_n(&input->values[block * size], size, next);
            }
        }
    }
};

}  // namespace

Tensor run_reference(const Operator& op, const std::vector<const Tensor*>& inputs) {
    std::vector<Shape> shapes;
    shapes.reserve(inputs.size());
    for (const Tensor* input : inputs) shapes.push_back(input->shape);
    Tensor y = filled(output_shape(op, shapes), 0);
    std::visit(Evaluate{inputs, *inputs[0], y}, op);
    return y;
}

std::vector<Tensor> run_reference(const Graph& graph, const std::vector<Tensor>& inputs) {
    infer_shapes(graph, shapes_of(inputs));

    std::map<std::string, Tensor> activations;
    for (std::size_t i = 0; i < inputs.size(); ++i) activations[graph.inputs[i].name] = inputs[i];
    std::map<std::string, int> readings = count_readings(graph);
    const IntegerLayers integers = find_integer_layers(graph);
    std::map<const Node*, const IntegerLayer*> within;
    for (const auto& [tensor, layer] : integers.layers) {
        within[layer.node] = &layer;
        for (const Node* node : layer.ending) within[node] = &layer;
    }
    for (const Node& node : graph.nodes) {
        std::vector<const Tensor*> operands;
        for (const std::string& name : node.inputs) {
            operands.push_back(graph.constants.contains(name) ? &graph.constants.at(name)
                                                              : &activations.at(name));
        }
        const IntegerLayer* layer = within[&node];
        activations[node.outputs[0]] = layer == nullptr ? run_reference(node.op, operands)
                                       : layer->node == &node
                                           ? run_reference(graph, *layer, operands)
                                           : *operands[0];
        for (const std::string& name : node.inputs) {
            if (--readings[name] == 0) activations.erase(name);
        }
    }
    std::vector<Tensor> outputs;
    for (const std::string& name : graph.outputs) outputs.push_back(activations.at(name));
    return outputs;
}

}  // namespace espalier
