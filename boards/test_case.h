// Seeded inputs with the outputs that the reference interpreter expects of them.
#pragma once

#include "graph/graph.h"

namespace espalier {

struct TestCase {
    std::vector<Tensor> inputs;
    std::vector<Tensor> expected;
    /// The reference is slow, so where samples are independent `expected` holds only the first and
    /// the last of a batch.
    bool ends_only = false;
};

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes);

/// The `relative_error` of the worst of the `outputs` that a device gave for the case's inputs.
double output_error(const TestCase& test, const std::vector<Tensor>& outputs);

}  // namespace espalier
