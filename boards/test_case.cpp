#include "boards/test_case.h"

#include <algorithm>

#include "base/error.h"
#include "graph/axes.h"
#include "graph/reference.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

Tensor first_and_last_samples(const Tensor& tensor) {
    const std::int64_t sample = std::ssize(tensor.values) / tensor.shape[0];
    Tensor ends{tensor.shape, {tensor.values.begin(), tensor.values.begin() + sample}};
    ends.values.insert(ends.values.end(), tensor.values.end() - sample, tensor.values.end());
    ends.shape[0] = 2;
    return ends;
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

}  // namespace

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes) {
    TestCase test{.ends_only = treats_samples_apart(graph, shapes)};
    Random random(1);
    std::vector<Tensor> checked;
    for (const Shape& shape : shapes) {
        const Tensor& input = test.inputs.emplace_back(noise(shape, random));
        checked.push_back(test.ends_only ? first_and_last_samples(input) : input);
    }
    test.expected = run_reference(graph, checked);
    return test;
}

double output_error(const TestCase& test, const std::vector<Tensor>& outputs) {
    double error = 0;
    for (std::size_t i = 0; i < test.expected.size(); ++i) {
        const Tensor& output = outputs.at(i);
        error =
            std::max(error, relative_error(test.ends_only ? first_and_last_samples(output) : output,
                                           test.expected[i]));
    }
    return error;
}

}  // namespace espalier
