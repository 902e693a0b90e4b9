#include "runtime/test_case.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "graph/axes.h"
#include "graph/quantization.h"
#include "graph/reference.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

/// Noise may saturate an int8 model, which says nothing about its rounding.
constexpr double loosest_tolerance = 0.1;

/// A batch of that size, in the order that `two_samples` describes.
Tensor from_first_two(const Tensor& tensor, std::int64_t batch) {
    const auto sample = static_cast<std::ptrdiff_t>(std::ssize(tensor.values) / tensor.shape[0]);
    Tensor repeated{tensor.shape};
    repeated.shape[0] = batch;
    for (std::int64_t i = 0; i < batch; ++i) {
        const auto first = tensor.values.begin() + std::popcount<std::uint64_t>(i) % 2 * sample;
        repeated.values.insert(repeated.values.end(), first, first + sample);
    }
    return repeated;
}

/// Whether it works along the first axis in a way that the shapes do not show.
bool mixes_samples(const Node& node, std::size_t rank) {
    const auto* softmax = std::get_if<Softmax>(&node.op);
    const auto* pad = std::get_if<Pad>(&node.op);
    const auto* slice = std::get_if<Slice>(&node.op);
    const auto on_first = [&](const SliceRange& range) {
        return axis_index(range.axis, rank) == 0;
    };
    return (softmax != nullptr && axis_index(softmax->axis, rank) == 0) ||
           (pad != nullptr && pad->begin[0] != 0) ||
           (slice != nullptr && std::ranges::any_of(slice->ranges, on_first));
}

/// Whether, at this batch and at one of 2, every layer has the samples on its first axis.
bool treats_samples_apart(const Graph& graph, std::vector<Shape> inputs) {
    const auto is_batch = [&](const Shape& shape) {
        return !shape.empty() && shape[0] > 2 && shape[0] == inputs[0][0];
    };
    if (!std::ranges::all_of(inputs, is_batch)) return false;
    for (const std::int64_t batch : {inputs[0][0], std::int64_t{2}}) {
        for (Shape& input : inputs) input[0] = batch;
        try {
            const Shapes shapes = infer_shapes(graph, inputs);
            for (const Node& node : graph.nodes) {
                const Shape& output = shapes.at(node.outputs[0]);
                if (output.empty() || output[0] != batch || mixes_samples(node, output.size()))
                    return false;
            }
        } catch (const InputError&) {
            return false;
        }
    }
    return true;
}

std::vector<Tensor> distinct_inputs(const TestCase& test) {
    std::vector<Tensor> inputs;
    inputs.reserve(test.inputs.size());
    for (const Tensor& input : test.inputs)
        inputs.push_back(test.two_samples ? from_first_two(input, 2) : input);
    return inputs;
}

Tensor with_near_ties_marked(Tensor indices, const Tensor& scores, const ArgMax& op) {
    const std::size_t axis = axis_index(op.axis, scores.shape.size());
    const std::int64_t size = scores.shape[axis];
    const std::int64_t inner =
        element_count(
            {scores.shape.begin() + static_cast<std::ptrdiff_t>(axis), scores.shape.end()}) /
        size;
    float largest = 0;
    for (const float score : scores.values)
        largest = std::isfinite(score) ? std::max(largest, std::abs(score)) : largest;
    for (std::int64_t i = 0; i < std::ssize(indices.values); ++i) {
        const auto score = [&](std::int64_t index) {
            return scores.values[(i / inner * size + index) * inner + i % inner];
        };
        const auto best = static_cast<std::int64_t>(indices.values[i]);
        for (std::int64_t other = 0; other < size; ++other) {
            if (other != best && score(best) - score(other) < reference_tolerance * largest)
                indices.values[i] = -1;
        }
    }
    return indices;
}

/// The ArgMaxes' scores and indices become outputs too, and then the marks are moved as the indices
/// are.
void expect_outputs(Graph graph, TestCase& test) {
    const std::vector<std::string> outputs = graph.outputs;
    const std::set<std::string> indices = index_tensors(graph);
    for (const Node& node : graph.nodes) {
        if (node.is<ArgMax>() && maker_of(graph, node.inputs[0]) != nullptr &&
            !is_output(graph, node.inputs[0]))
            graph.outputs.push_back(node.inputs[0]);
    }
    const std::vector<Tensor> inputs = distinct_inputs(test);
    std::vector<Tensor> results = run_reference(graph, inputs);
    std::map<std::string, Tensor> values;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i].name] = inputs[i];
    for (std::size_t i = 0; i < results.size(); ++i)
        values[graph.outputs[i]] = std::move(results[i]);
    for (const Node& node : graph.nodes) {
        if (!indices.contains(node.outputs[0])) continue;
        const Tensor& source = values.at(node.inputs[0]);
        const Tensor made = run_reference(node.op, {&source});
        values[node.outputs[0]] =
            node.is<ArgMax>() ? with_near_ties_marked(made, source, std::get<ArgMax>(node.op))
                              : made;
    }
    for (const std::string& name : outputs) {
        if (indices.contains(name)) test.index_outputs.push_back(std::ssize(test.expected));
        test.expected.push_back(values.at(name));
    }
}

/// `outputs` are for a `batch` of the case's samples.
double worst_error(const TestCase& test, const std::vector<Tensor>& outputs, std::int64_t batch) {
    double error = 0;
    for (std::size_t i = 0; i < test.expected.size(); ++i) {
        Tensor expected =
            test.two_samples ? from_first_two(test.expected[i], batch) : test.expected[i];
        const Tensor& actual = outputs.at(i);
        if (std::ranges::count(test.index_outputs, static_cast<std::int64_t>(i)) > 0 &&
            actual.shape == expected.shape) {
            std::ranges::transform(
                expected.values, actual.values, expected.values.begin(),
                [](float wanted, float given) { return wanted < 0 ? given : wanted; });
        }
        error = std::max(error, relative_error(actual, expected));
    }
    return error;
}

/// Two runs that each round their own way are up to twice as far apart as either is from none.
void allow_for_rounding(const Graph& graph, TestCase& test) {
    const Graph plain = without_quantization(graph);
    TestCase unrounded{.inputs = test.inputs, .two_samples = test.two_samples};
    expect_outputs(plain, unrounded);
    double error = 0;
    for (std::size_t i = 0; i < test.expected.size(); ++i) {
        if (std::ranges::count(test.index_outputs, static_cast<std::int64_t>(i)) == 0) {
            error = std::max(error, relative_error(unrounded.expected[i], test.expected[i]));
            continue;
        }
        std::vector<float>& indices = test.expected[i].values;
        std::ranges::transform(indices, unrounded.expected[i].values, indices.begin(),
                               [](float one, float other) { return one == other ? one : -1; });
    }
    test.tolerance = std::clamp(2 * error, reference_tolerance, loosest_tolerance);
}

}  // namespace

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes) {
    TestCase test{.two_samples = treats_samples_apart(graph, shapes)};
    Random random(1);
    for (const Shape& shape : shapes) {
        Tensor& input = test.inputs.emplace_back(noise(shape, random));
        if (test.two_samples) input = from_first_two(input, shape[0]);
    }
    expect_outputs(graph, test);
    if (std::ranges::any_of(graph.nodes, rounds)) allow_for_rounding(graph, test);
    return test;
}

double output_error(const TestCase& test, const std::vector<Tensor>& outputs) {
    return worst_error(test, outputs, test.two_samples ? test.inputs[0].shape[0] : 0);
}

double reference_error(const Graph& graph, const TestCase& test) {
    return worst_error(test, run_reference(graph, distinct_inputs(test)), 2);
}

void check_fit(const Graph& graph, const TestCase& test) {
    infer_shapes(graph, shapes_of(test.inputs));
    const auto has_two = [](const Tensor& output) {
        return !output.shape.empty() && output.shape[0] == 2;
    };
    if (test.expected.size() != graph.outputs.size() ||
        (test.two_samples && !(treats_samples_apart(graph, shapes_of(test.inputs)) &&
                               std::ranges::all_of(test.expected, has_two))))
        throw InputError("a test does not have the model's outputs");
}

}  // namespace espalier
