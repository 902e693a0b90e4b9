#include "boards/test_case.h"

#include <algorithm>

#include "graph/reference.h"

namespace espalier {
namespace {

Tensor first_and_last_samples(const Tensor& tensor) {
    const std::int64_t sample = std::ssize(tensor.values) / tensor.shape[0];
    Tensor ends{tensor.shape, {tensor.values.begin(), tensor.values.begin() + sample}};
    ends.values.insert(ends.values.end(), tensor.values.end() - sample, tensor.values.end());
    ends.shape[0] = 2;
    return ends;
}

bool may_mix_samples(const Node& node) {
    return node.is<Flatten>() && std::get<Flatten>(node.op).axis != 1;
}

}  // namespace

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes) {
    const auto is_batch = [](const Shape& shape) { return !shape.empty() && shape[0] > 2; };
    TestCase test{.ends_only = std::ranges::all_of(shapes, is_batch) &&
                               std::ranges::none_of(graph.nodes, may_mix_samples)};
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
