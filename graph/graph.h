// The one description of a network: plain data, of which everything else is a function.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/operators/operators.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// `inputs` are in the order that the operator lists them, and at least one is no constant.
struct Node {
    std::string name;
    Operator op;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// Where `name` comes from its weight's: its name in the user's file, which selects it too.
    std::string alias;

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

/// The end of a model that selects among its results, such as a detector's best boxes. It is never
/// run, and only goes back into ONNX files. It reads the graph's outputs.
struct Tail {
    /// Those of its operators that select, such as "TopK" and "NonMaxSuppression".
    std::set<std::string> selectors;
    /// What the file gives in the end.
    std::vector<std::string> outputs;
    /// In a form that only formats/onnx knows.
    std::string nodes;

    bool operator==(const Tail&) const = default;
};

/// Nodes have unique names and come after those that feed them. For shared constants see sharing.h.
struct Graph {
    std::vector<Input> inputs;
    std::vector<std::string> outputs;
    std::vector<Node> nodes;
    std::map<std::string, Tensor> constants;
    /// Text that travels with the model, such as how its input is normalised.
    std::map<std::string, std::string> metadata;
    /// For the weights and biases that are stored as integers: what 1 stands for, in all of the
    /// constant or in each of its output channels. `constants` holds the products.
    std::map<std::string, std::vector<float>> scales;
    std::optional<Tail> tail;

    bool operator==(const Graph&) const = default;
};

/// "layer 'NAME'", for `at_place`.
std::string place_of(const Node& node);

/// Whether the node is a convolution, a transposed one or a linear layer.
bool has_weights(const Node& node);

/// Whether it `has_weights` that were learnt, and so may be trained and pruned. The exception is
/// one filter that reads 0, 1, 2 and so on: with that, YOLO's box decoder takes the mean of its
/// bins.
bool has_learnt_weights(const Graph& graph, const Node& node);

Role role_of(const Graph& graph, const Node& node, std::size_t input);

std::vector<std::string> inputs_with(const Graph& graph, const Node& node, Role role);

/// The name of the weight of a node that `has_weights`.
const std::string& weight_name(const Node& node);

/// The bias of a node that `has_weights`; zeros if it has none.
Tensor bias_or_zeros(const Graph& graph, const Node& node);

/// Whether the two have constants of the same names and shapes.
bool have_same_shapes(const Graph& one, const Graph& other);

bool is_output(const Graph& graph, const std::string& tensor);

/// The node that reads `tensor`, if only one does and `tensor` is not an output of the graph.
const Node* sole_reader(const Graph& graph, const std::string& tensor);

/// How often each tensor is read. Being an output of the graph counts as a reading.
std::map<std::string, int> count_readings(const Graph& graph);

/// The node whose output is `tensor`; null for an input or a constant.
const Node* maker_of(const Graph& graph, const std::string& tensor);

/// The tensors that hold integers: those that an ArgMax made, and that have only been moved since.
std::set<std::string> index_tensors(const Graph& graph);

/// `wanted`, or `wanted` with a number appended if the graph has a tensor of that name.
std::string unused_tensor_name(const Graph& graph, const std::string& wanted);

}  // namespace espalier
