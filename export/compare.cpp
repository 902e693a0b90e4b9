#include "export/compare.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "graph/summary.h"

namespace espalier {
namespace {

constexpr std::uint64_t noise_seed = 1;

/// The reference interpreter is slow, so longer sides than this are shortened where they can be.
constexpr std::int64_t longest_checked_side = 32;

/// Multiply-adds and values that it takes about a second over.
constexpr std::int64_t most_work = std::int64_t{1} << 28;
constexpr std::int64_t work_of_a_value = 32;
constexpr std::int64_t work_of_a_median_tap = 4;

/// An error is relative to the largest output, and a few outputs could all be small by chance.
constexpr std::int64_t least_outputs = 64;

/// Inputs of the model's own shapes, or smaller ones if its layers accept them.
std::vector<Shape> shapes_to_check(Graph graph) {
    std::vector<Shape> own = workable_input_shapes(graph);
    for (Input& input : graph.inputs) {
        for (std::size_t axis = 2; axis < input.shape.size(); ++axis) {
            if (input.shape[axis] > longest_checked_side) input.shape[axis] = free_size;
        }
    }
    try {
        std::vector<Shape> other = workable_input_shapes(graph);
        const auto no_larger = [](const Shape& left, const Shape& right) {
            return element_count(left) <= element_count(right);
        };
        return std::ranges::equal(other, own, no_larger) ? other : own;
    } catch (const InputError&) {
        return own;
    }
}

double compare_outputs(const Graph& exported, const Graph& source,
                       const std::vector<Shape>& shapes) {
    Random random(noise_seed);
    std::vector<Tensor> inputs;
    inputs.reserve(shapes.size());
    for (const Shape& shape : shapes) inputs.push_back(noise(shape, random));
    const std::vector<Tensor> expected = run_reference(source, inputs);
    const std::vector<Tensor> actual = run_reference(exported, inputs);

    double largest = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const double error = relative_error(actual.at(i), expected[i]);
        if (error > reference_tolerance) {
            throw CheckFailure(
                "the exported model's output '{}' differs from the source's\n"
                "  the relative error is {:.2g}, and the limit is {:g}; nothing was written\n"
                "  look for a batch norm whose mean is far larger than its spread",
                source.outputs[i], error, reference_tolerance);
        }
        largest = std::max(largest, error);
    }
    return largest;
}

bool is_quick(const Graph& graph, const std::vector<Shape>& shapes) {
    std::int64_t work = 0;
    for (const LayerSummary& layer : summarize(graph, shapes))
        work += layer.macs + work_of_a_value * element_count(layer.output);
    const Shapes all = infer_shapes(graph, shapes);
    for (const Node& node : graph.nodes) {
        if (const auto* median = std::get_if<MedianPool>(&node.op)) {
            work += work_of_a_median_tap * element_count(median->window.kernel) *
                    element_count(all.at(node.outputs[0]));
        }
    }
    return work <= most_work;
}

/// Whether a rounding error in the input can change the output a lot: at a tie, a pole, an overflow
/// or the edge of its domain, in a small variance, or in attention.
bool is_touchy(const Node& node) {
    const auto* unary = std::get_if<Unary>(&node.op);
    const auto* binary = std::get_if<Binary>(&node.op);
    return node.is<ArgMax>() || node.is<MatMul>() || node.is<LayerNorm>() ||
           node.is<InstanceNorm>() ||
           (unary != nullptr &&
            (unary->function == Unary::exp || unary->function == Unary::sqrt ||
             unary->function == Unary::log || unary->function == Unary::quantize)) ||
           (binary != nullptr &&
            (binary->function == Binary::div || binary->function == Binary::pow));
}

/// The layers of `graph` that lead from `start` to the output of `layer`.
Graph layers_for(const Node& layer, const Graph& graph, const Input& start) {
    Graph part{{start}, layer.outputs, {}, {}, {}};
    for (std::string tensor = layer.outputs[0]; tensor != start.name;) {
        const Node* maker = maker_of(graph, tensor);
        if (maker == nullptr) throw CheckFailure("the source has no {}", place_of(layer));
        part.nodes.insert(part.nodes.begin(), *maker);
        for (const std::string& name : maker->inputs) {
            if (graph.constants.contains(name)) part.constants[name] = graph.constants.at(name);
        }
        tensor = maker->inputs[0];
    }
    return part;
}

/// Little more than one window, where the layer has weights.
Shape small_input(const Node& layer, const Shapes& shapes, Shape input) {
    if (!has_weights(layer)) return input;
    input[0] = divide_up(least_outputs, shapes.at(layer.outputs[0])[1]);
    const auto* conv = std::get_if<Conv>(&layer.op);
    for (std::size_t axis = 2; axis < input.size(); ++axis) {
        const Window& window =
            conv != nullptr ? conv->window : std::get<ConvTranspose>(layer.op).window;
        const std::size_t i = axis - 2;
        const std::int64_t cropped = conv != nullptr ? 0 : window.pad_begin[i] + window.pad_end[i];
        input[axis] = std::min(input[axis], window.kernel[i] * window.dilation[i] + cropped);
    }
    return input;
}

bool is_unchanged(const Node& layer, const Graph& exported, const Graph& source) {
    const Node* original = maker_of(source, layer.outputs[0]);
    return original != nullptr && *original == layer &&
           std::ranges::all_of(layer.inputs, [&](const std::string& name) {
               return !exported.constants.contains(name) ||
                      exported.constants.at(name) == source.constants.at(name);
           });
}

}  // namespace

double compare_with_source(const Graph& exported, const Graph& source) {
    if (exported == source) return 0;
    const std::vector<Shape> inputs = shapes_to_check(source);
    if (is_quick(source, inputs) && std::ranges::none_of(source.nodes, is_touchy))
        return compare_outputs(exported, source, inputs);

    const Shapes shapes = infer_shapes(source, inputs);
    double largest = 0;
    for (const Node& layer : exported.nodes) {
        // A layer that export has added is compared together with the one that it feeds.
        if (!shapes.contains(layer.outputs[0]) || is_unchanged(layer, exported, source)) continue;
        Input start{layer.inputs[0], {}};
        while (!shapes.contains(start.name)) start.name = maker_of(exported, start.name)->inputs[0];
        start.shape = small_input(layer, shapes, shapes.at(start.name));
        largest =
            std::max(largest, compare_outputs(layers_for(layer, exported, start),
                                              layers_for(layer, source, start), {start.shape}));
    }
    return largest;
}

}  // namespace espalier
