#include "graph/reference.h"

#include <algorithm>
#include <cmath>
#include <limits>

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

/// Fills `y`, which already has its shape.
struct Evaluate {
    const std::vector<const Tensor*>& inputs;
    const Tensor& x;
    Tensor& y;

    double bias(std::int64_t channel) const {
        return inputs.size() > 2 ? inputs[2]->values[channel] : 0;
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

    void operator()(const Conv& conv) const {
        const std::vector<WindowAxis> axes = place_window(conv.window, x.shape);
        const Tensor& weight = *inputs[1];
        const std::int64_t outputs = y.shape[1];
        const std::int64_t positions = plane_size(y.shape);
        const std::int64_t filter_size = std::ssize(weight.values) / outputs;
        std::vector<float> seen;
        for (std::int64_t position = 0; position < positions; ++position) {
            const Sources sources = window_sources(axes, position);
            for (std::int64_t n = 0; n < x.shape[0]; ++n) {
                seen.clear();
                for (std::int64_t c = 0; c < x.shape[1]; ++c)
                    gather(n * x.shape[1] + c, sources, 0, seen);
                for (std::int64_t m = 0; m < outputs; ++m) {
                    const std::int64_t group = m / (outputs / conv.groups);
                    y.values[(n * outputs + m) * positions + position] =
                        static_cast<float>(bias(m) + dot(&weight.values[m * filter_size],
                                                         &seen[group * filter_size], filter_size));
                }
            }
        }
    }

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
        for (std::int64_t i = 0; i < std::ssize(x.values); ++i) {
            const std::int64_t c = i / plane % x.shape[1];
            const double scale = inputs[1]->values[c];
            const double mean = inputs[3]->values[c];
            const double variance = inputs[4]->values[c];
            y.values[i] = static_cast<float>(
                (x.values[i] - mean) / std::sqrt(variance + norm.epsilon) * scale + bias(c));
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
        pool(median.window, median.border, 0, [](std::vector<float>& seen, const Sources&) {
            const auto middle = seen.begin() + (std::ssize(seen) - 1) / 2;
            std::nth_element(seen.begin(), middle, seen.end());
            return *middle;
        });
    }

    void operator()(const GlobalAveragePool&) const {
        const std::int64_t plane = plane_size(x.shape);
        for (std::int64_t i = 0; i < std::ssize(y.values); ++i) {
            y.values[i] =
                static_cast<float>(total(&x.values[i * plane], plane) / static_cast<double>(plane));
        }
    }

    void operator()(const Flatten&) const { y.values = x.values; }
    void operator()(const Identity&) const { y.values = x.values; }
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
    for (const Node& node : graph.nodes) {
        std::vector<const Tensor*> operands;
        for (const std::string& name : node.inputs) {
            operands.push_back(graph.constants.contains(name) ? &graph.constants.at(name)
                                                              : &activations.at(name));
        }
        activations[node.outputs[0]] = run_reference(node.op, operands);
        if (sole_reader(graph, node.inputs[0]) == &node) activations.erase(node.inputs[0]);
    }
    std::vector<Tensor> outputs;
    for (const std::string& name : graph.outputs) outputs.push_back(activations.at(name));
    return outputs;
}

}  // namespace espalier
