#include "runtime/pack/test_case.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "graph/batch.h"
#include "graph/operators/axes.h"
#include "graph/reference/halves.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "runtime/pack/reference_walk.h"

namespace espalier {
namespace {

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
                if (output.empty() || output[0] != batch) return false;
            }
        } catch (const InputError&) {
            return false;
        }
    }
    return keeps_samples_in_order(graph, inputs);
}

Tensor with_near_ties_marked(Tensor indices, const Tensor& scores, const ArgMax& op,
                             double tolerance) {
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
            if (other != best && score(best) - score(other) < tolerance * largest)
                indices.values[i] = -1;
        }
    }
    return indices;
}

/// Fills in what is expected of the case's inputs. An ArgMax's marks are moved as its indices are.
TestCase worked_out(const Graph& graph, TestCase test, const Notify& notify) {
    const std::set<std::string> indices = index_tensors(graph);
    ReferenceWalk walk(graph, distinct_inputs(test), notify);
    std::map<std::string, Tensor> marked;
    for (const Node& node : graph.nodes) {
        const std::string& made = node.outputs[0];
        if (const auto* op = std::get_if<ArgMax>(&node.op)) {
            const Tensor& scores = walk.value(node.inputs[0]);
            marked[made] = with_near_ties_marked(run_reference(*op, {&scores}), scores, *op,
                                                 tolerance_of(graph));
        } else if (indices.contains(made)) {
            marked[made] = run_reference(node.op, {&marked.at(node.inputs[0])});
        }
        if (!walk.is_within_a_layer(made)) walk.value(made);
    }
    for (const std::string& name : graph.outputs) {
        if (indices.contains(name)) test.index_outputs.push_back(std::ssize(test.expected));
        test.expected.push_back(indices.contains(name) ? marked.at(name) : walk.value(name));
    }
    return test;
}

TestCase worked_out_again(const Graph& graph, const TestCase& test, const Notify& notify) {
    return worked_out(graph, {.inputs = test.inputs, .two_samples = test.two_samples}, notify);
}

bool holds_indices(const TestCase& test, std::size_t output) {
    return std::ranges::count(test.index_outputs, static_cast<std::int64_t>(output)) > 0;
}

/// Of a batch that is made of two samples, those are held to the digest, and the others to them.
double error_by_digest(const TestCase& test, std::size_t output, const Tensor& actual,
                       std::int64_t batch) {
    Shape shape = test.expected[output].shape;
    if (test.two_samples) shape[0] = batch;
    if (actual.shape != shape) return INFINITY;
    const Digest& digest = test.digests.at(output);
    return !test.two_samples ? digest_error(actual, digest)
                             : digest_error(from_first_two(actual, 2), digest) +
                                   relative_error(actual, from_first_two(actual, batch));
}

double error_by_values(const TestCase& test, std::size_t output, const Tensor& actual,
                       std::int64_t batch) {
    Tensor expected =
        test.two_samples ? from_first_two(test.expected[output], batch) : test.expected[output];
    if (holds_indices(test, output) && actual.shape == expected.shape) {
        std::ranges::transform(
            expected.values, actual.values, expected.values.begin(),
            [](float wanted, float given) { return wanted < 0 ? given : wanted; });
    }
    return relative_error(actual, expected);
}

/// `outputs` are for a `batch` of the case's samples.
double worst_error(const TestCase& test, const std::vector<Tensor>& outputs, std::int64_t batch) {
    double error = 0;
    for (std::size_t i = 0; i < test.expected.size(); ++i) {
        const auto error_of = test.digests.contains(i) ? error_by_digest : error_by_values;
        error = std::max(error, error_of(test, i, outputs.at(i), batch));
    }
    return error;
}

double worst_of_runs(const TestCase& test, const std::vector<std::vector<Tensor>>& runs) {
    double error = 0;
    for (const auto& outputs : runs) error = std::max(error, output_error(test, outputs));
    return error;
}

}  // namespace

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes,
                        const Notify& notify) {
    TestCase test{.two_samples = treats_samples_apart(graph, shapes)};
    for (const Shape& shape : shapes) test.inputs.push_back({shape});
    return worked_out(graph, std::move(test), notify);
}

TestCase with_digests(TestCase test) {
    for (std::size_t i = 0; i < test.expected.size(); ++i) {
        std::optional<Digest> digest = digest_of(test.expected[i], holds_indices(test, i));
        if (!digest) continue;
        test.digests[i] = std::move(*digest);
        test.expected[i].values = std::vector<float>();
    }
    return test;
}

std::vector<Tensor> test_inputs(const TestCase& test) {
    // Packs hold only the shapes, so this noise never changes.
    Random random(1);
    std::vector<Tensor> inputs = test.inputs;
    for (Tensor& input : inputs) {
        if (input.values.empty()) input = for_whole_batch(test, noise(input.shape, random));
    }
    return inputs;
}

std::vector<Tensor> distinct_inputs(const TestCase& test) {
    std::vector<Tensor> inputs = test_inputs(test);
    if (test.two_samples) {
        for (Tensor& input : inputs) input = from_first_two(input, 2);
    }
    return inputs;
}

Tensor for_whole_batch(const TestCase& test, Tensor tensor) {
    if (test.two_samples) tensor = from_first_two(tensor, test.inputs[0].shape[0]);
    return tensor;
}

double output_error(const TestCase& test, const std::vector<Tensor>& outputs) {
    return worst_error(test, outputs, test.two_samples ? test.inputs[0].shape[0] : 0);
}

double settled_error(const Graph& graph, const TestCase& test,
                     const std::vector<std::vector<Tensor>>& runs, const Notify& notify,
                     double tolerance) {
    const double error = worst_of_runs(test, runs);
    if (test.digests.empty() || error <= tolerance / 2) return error;
    const TestCase whole = worked_out_again(graph, test, notify);
    return std::max(worst_of_runs(whole, runs), worst_error(test, whole.expected, 2));
}

double reference_error(const Graph& graph, const TestCase& test, const Notify& notify) {
    return worst_error(test, worked_out_again(graph, test, notify).expected, 2);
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
    for (std::size_t i = 0; i < test.expected.size(); ++i) {
        const auto digest = test.digests.find(i);
        if (digest == test.digests.end()
                ? test.expected[i].values.empty()
                : digest->second.sums.empty() || !std::isfinite(digest->second.largest))
            throw InputError("a test expects nothing of the output '{}'", graph.outputs[i]);
    }
}

}  // namespace espalier
