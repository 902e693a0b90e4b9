// Seeded inputs with the outputs that the reference interpreter expects of them.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace espalier {

struct TestCase {
    std::vector<Tensor> inputs;
    std::vector<Tensor> expected;
    /// The reference is slow. So where samples are independent a batch is made of two, and
    /// `expected` holds just those. Sample i is the first if i has an even number of bits set: an
    /// order with no period that a fault could hide in.
    bool two_samples = false;
    /// The outputs that hold an ArgMax's indices. In them -1 stands for a near tie, which rounding
    /// may decide either way.
    Shape index_outputs;
    /// Set for a model that rounds its activations. A sum that is a hair off can round the other
    /// way, and later layers spread that, up to about what all the rounding does to the outputs.
    std::optional<double> tolerance;

    bool operator==(const TestCase&) const = default;
};

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes);

/// The `relative_error` of the worst of the `outputs` that a device gave for the case's inputs.
double output_error(const TestCase& test, const std::vector<Tensor>& outputs);

/// The same for this machine's reference interpreter, which may not be the one that made the case.
double reference_error(const Graph& graph, const TestCase& test);

/// Throws InputError unless the case has the inputs and outputs that the graph has.
void check_fit(const Graph& graph, const TestCase& test);

}  // namespace espalier
