// Small cases of every operator. Each engine runs them against the reference, and the trainer
// checks their gradients.
#pragma once

#include <optional>

#include "base/random.h"
#include "graph/graph.h"

namespace espalier {

struct OperatorCase {
    Operator op;
    /// One for each input of the node. Those that the operator declares as activations are the
    /// graph's inputs.
    std::vector<Shape> shapes;
    /// Added to every value, for an operator that needs them positive.
    float shift = 0;
    /// Of the differences that check its gradient. The default is small enough to step over no
    /// kink, and an operator that is linear in each input can take a longer one.
    std::optional<float> step;
    /// Off where it has none, or other tests check it.
    bool checks_gradient = true;

    std::string label() const;
    /// No two are equal, and none lies near a kink.
    std::vector<Tensor> values(Random& random) const;
    float gradient_step() const;
};

std::vector<OperatorCase> operator_cases();

/// Every function of `Unary` that has a gradient of its own.
extern const std::vector<Unary> unary_operators;

/// A graph of the one node. It adds the values of the graph's inputs to `inputs`.
Graph graph_of(const Operator& op, const std::vector<Tensor>& values, std::vector<Tensor>& inputs);

}  // namespace espalier
