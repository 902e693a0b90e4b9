// Seeded inputs with the outputs that the reference interpreter expects of them.
#pragma once

#include "graph/graph.h"
#include "graph/reference/reference.h"
#include "runtime/notify.h"
#include "runtime/pack/digest.h"

namespace espalier {

struct TestCase {
    /// Their shapes. Only a pack of version 1 has their values too: see `test_inputs`.
    std::vector<Tensor> inputs;
    /// One that is among the `digests` has no values.
    std::vector<Tensor> expected;
    /// The reference is slow. So where samples are independent a batch is made of two, and
    /// `expected` holds just those. Sample i is the first if i has an even number of bits set: an
    /// order with no period that a fault could hide in.
    bool two_samples = false;
    /// The outputs that hold an ArgMax's indices. In them -1 stands for a near tie, which rounding
    /// may decide either way.
    Shape index_outputs;
    /// By the output's number.
    std::map<std::size_t, Digest> digests;

    bool operator==(const TestCase&) const = default;
};

TestCase make_test_case(const Graph& graph, const std::vector<Shape>& shapes,
                        const Notify& notify = quietly);

/// As a pack stores it: with a digest in place of each large output.
TestCase with_digests(TestCase test);

/// The inputs with their values, which are the same on every machine.
std::vector<Tensor> test_inputs(const TestCase& test);

/// The same, but with only the `two_samples` that differ.
std::vector<Tensor> distinct_inputs(const TestCase& test);

/// From a tensor that was made from `distinct_inputs`, the one that `test_inputs` make.
Tensor for_whole_batch(const TestCase& test, Tensor tensor);

/// The `relative_error` of the worst of the `outputs` that a device gave for the case's inputs.
double output_error(const TestCase& test, const std::vector<Tensor>& outputs);

/// The same for the worst of several `runs`. A digest adds up many small errors, so unless it
/// passes with room to spare, this machine's reference works out every value to compare with.
double settled_error(const Graph& graph, const TestCase& test,
                     const std::vector<std::vector<Tensor>>& runs, const Notify& notify = quietly,
                     double tolerance = reference_tolerance);

/// The same for this machine's reference interpreter, which may not be the one that made the case.
double reference_error(const Graph& graph, const TestCase& test, const Notify& notify = quietly);

/// Throws InputError unless the case has the inputs and outputs that the graph has.
void check_fit(const Graph& graph, const TestCase& test);

}  // namespace espalier
