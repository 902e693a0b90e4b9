// The one description of a network: plain data, of which everything else is a function.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/operators.h"
#include "graph/tensor.h"

namespace espalier {

/// `inputs` are in the order of the operator's `input_roles`.
struct Node {
    std::string name;
    Operator op;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;

    template <class Op>
    bool is() const {
        return std::holds_alternative<Op>(op);
    }

    bool operator==(const Node&) const = default;
};

/// `shape` is the one that the model was made with, at batch 1, and may hold `free_size`. A graph
/// runs on any shape that its layers accept.
struct Input {
    std::string name;
    Shape shape;

    bool operator==(const Input&) const = default;
};

/// Nodes have unique names and come after the nodes that feed them. A constant belongs to one node.
struct Graph {
    std::vector<Input> inputs;
    std::vector<std::string> outputs;
    std::vector<Node> nodes;
    std::map<std::string, Tensor> constants;
    /// Text that travels with the model, such as how its input is normalised.
    std::map<std::string, std::string> metadata;

    bool operator==(const Graph&) const = default;
};

/// "layer 'NAME'", for `at_place`.
std::string place_of(const Node& node);

std::vector<std::string> inputs_with(const Node& node, Role role);

/// Whether the node is a convolution or a linear layer: the kinds that can be pruned.
bool has_weights(const Node& node);

/// The name of the weight of a node that `has_weights`.
const std::string& weight_name(const Node& node);

/// The bias of a node that `has_weights`; zeros if it has none.
Tensor bias_or_zeros(const Graph& graph, const Node& node);

bool is_output(const Graph& graph, const std::string& tensor);

/// The node that reads `tensor`, if only one does and `tensor` is not an output of the graph.
const Node* sole_reader(const Graph& graph, const std::string& tensor);

/// `wanted`, or `wanted` with a number appended if the graph has a tensor of that name.
std::string unused_tensor_name(const Graph& graph, const std::string& wanted);

}  // namespace espalier
