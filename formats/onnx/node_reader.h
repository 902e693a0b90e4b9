// What the reader of one operator works with: the file's node, and the graph that it adds to.
#pragma once

#include <optional>
#include <set>

#include "base/error.h"
#include "formats/onnx/constants.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {

/// Valid ONNX that has no counterpart in a graph. The text follows the operator's name, as in
/// "with transA". Reading goes on, so that one message can list them all.
class Unsupported : public Error {
    using Error::Error;
};

/// Hands out names that differ from each other and from all that the file uses.
class UniqueNames {
public:
    void reserve(const std::string& name) { reserved_.insert(name); }

    /// A name from the file: itself the first time, and with a number after that.
    std::string claim(const std::string& name);
    /// A name that is not from the file.
    std::string invent(const std::string& wanted);

private:
    std::set<std::string> reserved_;
    std::set<std::string> claimed_;
    std::map<std::string, int> copies_;
};

/// A graph while it is being read.
struct Draft {
    Graph graph;
    UniqueNames node_names;
    UniqueNames tensor_names;
    /// Activations' shapes on a trial input, for operators whose meaning depends on them.
    Shapes trial_shapes;
    /// Why a shape is missing from them, if a layer did not fit.
    std::string misfit;
};

class NodeReader {
public:
    NodeReader(const onnx::NodeProto& node, std::string name, Constants& constants, Draft& draft)
        : node_(node), name_(std::move(name)), constants_(constants), draft_(draft) {}

    // Attributes. One of another type is an InputError.
    std::int64_t integer(std::string_view name, std::int64_t fallback) const;
    float real(std::string_view name, float fallback) const;
    std::string text(std::string_view name, const std::string& fallback) const;
    Shape integers(std::string_view name, const Shape& fallback) const;

    /// An optional input may be left off the end, or have an empty name.
    bool has_input(int index) const;
    bool has_output(int index) const;
    const std::string& activation(int index) const;
    /// Empty where the input comes from an unsupported node, and so the file is refused anyway.
    std::optional<Shape> trial_shape(int index) const;
    Tensor constant(int index);
    Shape constant_integers(int index) const;

    /// Puts `tensor` in the graph as this node's own copy of an input, and returns its name.
    std::string keep(int index, Tensor tensor);
    std::string keep(int index) { return keep(index, constant(index)); }

    /// Adds the layer that makes the node's output.
    void add(const Operator& op, std::vector<std::string> inputs);
    /// Adds a layer before that, named NODE.`role`, and returns the name of its output.
    std::string add_before(std::string_view role, const Operator& op,
                           std::vector<std::string> inputs);

private:
    const onnx::AttributeProto* find(std::string_view name,
                                     onnx::AttributeProto::AttributeType type) const;
    const std::string& input(int index) const;
    const std::string& constant_name(int index) const;
    void append(Node layer);

    const onnx::NodeProto& node_;
    std::string name_;
    Constants& constants_;
    Draft& draft_;
};

/// How to read one ONNX operator. Any other attribute is reported as unsupported.
struct OperatorReader {
    std::string_view type;
    void (*read)(NodeReader&);
    int most_inputs;
    std::vector<std::string_view> attributes;
};

/// Defined in read_operators.cpp.
const std::vector<OperatorReader>& operator_readers();

}  // namespace espalier::onnx_format
