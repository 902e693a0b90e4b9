// What the reader of one operator works with: the file's node, and the graph that it adds to.
#pragma once

#include "base/error.h"
#include "formats/onnx/read/numbers.h"

namespace onnx {
class NodeProto;
}

namespace espalier::onnx_format {

struct Draft;

/// Valid ONNX that has no counterpart in a graph. The text follows the operator's name, as in
/// "with mode 'cubic'". Reading goes on, so that one message can list them all.
class Unsupported : public Error {
    using Error::Error;
};

/// The node cannot be judged further, because it reads what an unsupported one makes. So a reader
/// looks at its attributes first, then its constants, and only then at shapes.
struct Unreachable {};

/// An input of a layer: the file's tensor `name`, or a constant that stands in for it.
struct Feed {
    std::string name;
    std::optional<Tensor> value = std::nullopt;
};

/// A list of parts of the tensor `whole`. Only those that are taken from it become layers.
struct Sequence {
    std::string whole;
    std::vector<Slice> parts;
};

class NodeReader {
public:
    NodeReader(const onnx::NodeProto& node, std::string name, Draft& draft)
        : node_(node), name_(std::move(name)), draft_(draft) {}

    std::int64_t opset() const;
    /// Whether the file is one of ours, whose layers must come back as they were.
    bool verbatim() const;
    /// The batch size that the file is fixed to, if it is.
    std::optional<std::int64_t> fixed_batch() const;

    // Attributes. One of another type is an InputError.
    bool has_attribute(std::string_view name) const;
    std::int64_t integer(std::string_view name, std::int64_t fallback) const;
    bool flag(std::string_view name, bool fallback = false) const;
    float real(std::string_view name, float fallback) const;
    std::string text(std::string_view name, const std::string& fallback) const;
    Shape integers(std::string_view name, const Shape& fallback = {}) const;
    std::vector<float> reals(std::string_view name) const;
    Numbers tensor(std::string_view name, const Numbers& fallback) const;

    int input_count() const;
    int output_count() const;
    /// An optional input may be left off the end, or have an empty name.
    bool has_input(int index) const;
    bool has_output(int index) const;
    /// Whether the input is a constant with no elements, which often stands for none.
    bool is_empty(int index) const;
    bool is_constant(int index) const;
    Feed input(int index) const;
    ProbedShape shape(const Feed& feed) const;
    ProbedShape shape(int index) const { return shape(input(index)); }
    std::int64_t rank(int index) const { return std::ssize(shape(index).own()); }

    const Sequence& sequence(int index) const;

    // Inputs that must be constants. All but `numbers` must also be the same at every input size.
    Numbers numbers(int index);
    Numbers settled_numbers(int index);
    Tensor constant(int index);
    Tensor constant_of_any_type(int index) { return as_floats(settled_numbers(index)); }
    Feed weight(int index) { return {input(index).name, constant(index)}; }
    /// A constant that the file does not have. Its name is NODE.`role`.
    Feed invent(std::string_view role, Tensor value);
    // Settings that are an attribute in older opsets, and an input in newer ones.
    Shape integers(int index, std::string_view attribute, const Shape& fallback = {});
    float real(int index, std::string_view attribute, float fallback);

    /// Says that the layer is right only at the first probe's free sizes, and so fixes the model to
    /// them. Throws Unsupported if nobody has said what they are.
    void fix_sizes();

    /// Adds the layer that makes the node's output, or works that out if all feeds are constants.
    void add(const Operator& op, std::vector<Feed> feeds);
    /// The same for a step on the way there. Its name is NODE.`role`.
    Feed add_before(std::string_view role, const Operator& op, std::vector<Feed> feeds);
    /// The same for one of several outputs. Its name is NODE.`index`.
    void add_output(int index, const Operator& op, std::vector<Feed> feeds);

    /// Makes the output a constant.
    void set(Numbers numbers);
    void set_filled(const Shape& shape, float value);
    /// Makes the output a sequence of parts of the first input.
    void set_sequence(std::vector<Slice> parts);
    /// Makes the output the first input, as floats.
    void pass_on_as_floats();
    /// Whether the input is an activation that is integers in the file.
    bool holds_integers(int index) const;

    /// For the readers of QuantizeLinear and DequantizeLinear, which hand values to one another.
    Draft& draft() { return draft_; }
    const std::string& output() const;

private:
    const std::string& constant_name(int index) const;
    Numbers settled(Numbers numbers);
    Tensor floats(const std::string& name);
    void emit(const std::string& layer, const Operator& op, std::vector<Feed> feeds,
              const std::string& output);
    void fold(const Operator& op, std::vector<Feed> feeds, const std::string& output);

    const onnx::NodeProto& node_;
    std::string name_;
    Draft& draft_;
};

/// How to read one ONNX operator. Any other attribute is reported as unsupported; those that are
/// listed and never read change no result.
struct OperatorReader {
    std::string_view type;
    void (*read)(NodeReader&);
    int most_inputs;
    std::vector<std::string_view> attributes = {};
};

inline constexpr int any_number = 1 << 12;

template <class Op>
void read_plain(NodeReader& node) {
    node.add(Op{}, {node.input(0)});
}

/// A Flatten or a Reshape that gives `target` at every probe. Defined in operators/reshaping.cpp.
Operator reshape_to(NodeReader& node, const ProbedShape& input, const Numbers& target);

// Each is defined in a file of operators/.
std::vector<OperatorReader> layer_readers();
std::vector<OperatorReader> arithmetic_readers();
std::vector<OperatorReader> norm_readers();
std::vector<OperatorReader> reduction_readers();
std::vector<OperatorReader> indexing_readers();
std::vector<OperatorReader> reshaping_readers();
std::vector<OperatorReader> moving_readers();
std::vector<OperatorReader> quantization_readers();
std::vector<OperatorReader> shape_arithmetic_readers();

}  // namespace espalier::onnx_format
