#include "formats/onnx/write/operators.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "base/error.h"
#include "formats/onnx/conventions.h"
#include "graph/quantization.h"

namespace espalier::onnx_format {
namespace {

using onnx::NodeProto;

bool all_are(const Shape& values, std::int64_t wanted) {
    return std::ranges::count(values, wanted) == std::ssize(values);
}

void add_window(NodeProto& node, const Window& window) {
    add_attribute(node, "kernel_shape", window.kernel);
    add_attribute(node, "strides", window.stride);
    if (!all_are(window.dilation, 1)) add_attribute(node, "dilations", window.dilation);
    if (window.ceil_mode) add_attribute(node, "ceil_mode", std::int64_t{1});

    Shape pads = window.pad_begin;
    for (const std::int64_t pad : window.pad_end) pads.push_back(pad);
    if (window.auto_pad == AutoPad::none) {
        add_attribute(node, "pads", pads);
    } else if (all_are(pads, 0)) {
        add_attribute(node, "auto_pad",
                      window.auto_pad == AutoPad::same_upper ? "SAME_UPPER" : "SAME_LOWER");
    } else {
        throw InputError("it has both automatic and explicit padding; keep one");
    }
}

void add_flag(NodeProto& node, std::string_view name, bool value) {
    add_attribute(node, name, std::int64_t{value ? 1 : 0});
}

struct WriteNode {
    const Node& node;
    onnx::GraphProto& file;
    PartWriter& parts;

    /// `settings` are the inputs that follow the layer's own.
    NodeProto& plain(const std::vector<std::string>& settings = {}) const {
        NodeProto& written = *file.add_node();
        written.set_name(node.name);
        written.set_op_type(std::string(type_name(node.op)));
        for (const std::string& name : node.inputs) written.add_input(name);
        for (const std::string& name : settings) written.add_input(name);
        for (const std::string& name : node.outputs) written.add_output(name);
        return written;
    }

    /// For a layer that is several nodes. The last has its name.
    std::string step(std::string_view type, const std::vector<std::string>& inputs) const {
        return parts.add_step(file, type, inputs).output(0);
    }

    void last_step(std::string_view type, const std::vector<std::string>& inputs) const {
        NodeProto& last = parts.add_step(file, type, inputs);
        last.set_name(node.name);
        last.set_output(0, node.outputs[0]);
    }

    std::string integers(const Shape& values) const { return parts.literal_name(file, {values}); }
    std::string real(float value) const { return parts.add_floats(file, {{}, {value}}); }

    /// The sizes of a Resize, with the input's own in place of each 0.
    std::string resize_sizes(const Shape& sizes) const {
        if (std::ranges::count(sizes, 0) == 0) return integers(sizes);
        Shape picks;
        for (const std::int64_t size : sizes)
            picks.push_back(std::ssize(picks) + (size == 0 ? 0 : std::ssize(sizes)));
        const std::string own = step("Shape", {node.inputs[0]});
        NodeProto& both = parts.add_step(file, "Concat", {own, integers(sizes)});
        add_attribute(both, "axis", std::int64_t{0});
        return step("Gather", {both.output(0), integers(picks)});
    }

    void operator()(
        const OneOf<Relu, Binary, Identity, GlobalAveragePool, GlobalMaxPool, MatMul> auto&) const {
        plain();
    }

    void operator()(const Conv& conv) const {
        if (conv.window.ceil_mode) throw InputError("ONNX has no convolution with ceil_mode");
        NodeProto& written = plain();
        add_window(written, conv.window);
        if (conv.groups != 1) add_attribute(written, "group", conv.groups);
    }

    void operator()(const ConvTranspose& conv) const {
        NodeProto& written = plain();
        add_window(written, conv.window);
        if (conv.groups != 1) add_attribute(written, "group", conv.groups);
        if (!all_are(conv.output_padding, 0))
            add_attribute(written, "output_padding", conv.output_padding);
    }

    void operator()(const Linear&) const { add_flag(plain(), "transB", true); }

    void operator()(const BatchNorm& norm) const {
        NodeProto& written = plain();
        add_attribute(written, "epsilon", norm.epsilon);
        add_attribute(written, "momentum", norm.momentum);
    }

    void operator()(const LayerNorm& norm) const {
        NodeProto& written = plain();
        add_attribute(written, "axis", norm.axis);
        add_attribute(written, "epsilon", norm.epsilon);
    }

    void operator()(const InstanceNorm& norm) const {
        add_attribute(plain(), "epsilon", norm.epsilon);
    }

    void operator()(const MaxPool& pool) const { add_window(plain(), pool.window); }

    void operator()(const AveragePool& pool) const {
        NodeProto& written = plain();
        add_window(written, pool.window);
        if (pool.count_padding) add_flag(written, "count_include_pad", true);
    }

    void operator()(const Median auto& pool) const {
        parts.add_expansion(file, {pool}, node.inputs, node.outputs[0]).set_name(node.name);
    }

    void round_trip(const Unary& op) const {
        const std::string scale = real(op.alpha);
        const std::string zero = parts.activation_zero_point(file, grid_of(op).zero_point);
        last_step("DequantizeLinear",
                  {step("QuantizeLinear", {node.inputs[0], scale, zero}), scale, zero});
    }

    // These two are newer than our opset. Runtimes know the way that PyTorch spells them, and so
    // does read/simplify/functions.h.
    void gelu(const std::string& x) const {
        const std::string error =
            step("Erf", {step("Div", {x, real(std::numbers::sqrt2_v<float>)})});
        const std::string twice = step("Mul", {x, step("Add", {error, real(1)})});
        last_step("Mul", {twice, real(0.5F)});
    }

    void mish(const std::string& x) const {
        last_step("Mul", {x, step("Tanh", {step("Softplus", {x})})});
    }

    void operator()(const Unary& op) const {
        if (op.function == Unary::quantize) return round_trip(op);
        if (op.function == Unary::gelu) return gelu(node.inputs[0]);
        if (op.function == Unary::mish) return mish(node.inputs[0]);
        if (op.function == Unary::clip) {
            plain({real(op.alpha), real(op.beta)});
            return;
        }
        NodeProto& written = plain();
        // OpenCV takes a HardSigmoid that spells out its beta, and any Mul after it, for HardSwish.
        const auto unless_default = [&](std::string_view name, float value, float usual) {
            if (value != usual) add_attribute(written, name, value);
        };
        if (op.function == Unary::leaky_relu) unless_default("alpha", op.alpha, 0.01F);
        if (op.function == Unary::elu) unless_default("alpha", op.alpha, 1);
        if (op.function != Unary::hard_sigmoid) return;
        unless_default("alpha", op.alpha, 0.2F);
        unless_default("beta", op.beta, 0.5F);
    }

    void operator()(const Dropout& dropout) const { plain({real(dropout.ratio)}); }

    void operator()(const OneOf<Softmax, Flatten, Concat> auto& op) const {
        add_attribute(plain(), "axis", op.axis);
    }

    void operator()(const Reduce& reduce) const {
        const bool as_input = parts.opset() >= 18 || reduce.function == Reduce::sum;
        NodeProto& written = as_input ? plain({integers(reduce.axes)}) : plain();
        if (!as_input) add_attribute(written, "axes", reduce.axes);
        add_flag(written, "keepdims", reduce.keep_axes);
    }

    void operator()(const ArgMax& largest) const {
        NodeProto& written = plain();
        add_attribute(written, "axis", largest.axis);
        add_flag(written, "keepdims", largest.keep_axis);
        if (largest.last) add_flag(written, "select_last_index", true);
    }

    void operator()(const OneOf<Reshape, Expand> auto& op) const { plain({integers(op.shape)}); }
    void operator()(const Gather& op) const {
        add_attribute(plain({integers(op.indices)}), "axis", op.axis);
    }
    void operator()(const SpaceToDepth& op) const { add_attribute(plain(), "blocksize", op.block); }

    void operator()(const OneOf<Squeeze, Unsqueeze> auto& op) const { plain({integers(op.axes)}); }

    void operator()(const Transpose& transpose) const {
        NodeProto& written = plain();
        if (!transpose.order.empty()) add_attribute(written, "perm", transpose.order);
    }

    void operator()(const Slice& slice) const {
        const auto column = [&](std::int64_t SliceRange::*field) {
            Shape values;
            for (const SliceRange& range : slice.ranges) values.push_back(range.*field);
            return integers(values);
        };
        plain({column(&SliceRange::start), column(&SliceRange::end), column(&SliceRange::axis),
               column(&SliceRange::step)});
    }

    void operator()(const DepthToSpace& op) const {
        NodeProto& written = plain();
        add_attribute(written, "blocksize", op.block);
        add_attribute(written, "mode", op.blocks_last ? "CRD" : "DCR");
    }

    void operator()(const Pad& pad) const {
        Shape pads = pad.begin;
        for (const std::int64_t end : pad.end) pads.push_back(end);
        std::vector<std::string> settings{integers(pads)};
        if (std::bit_cast<std::uint32_t>(pad.value) != 0) settings.push_back(real(pad.value));
        add_attribute(plain(settings), "mode", pad_modes.of(pad.border));
    }

    void operator()(const Resize& op) const {
        NodeProto& written =
            op.sizes.empty()
                ? plain({"", parts.add_floats(file, {{std::ssize(op.scales)}, op.scales})})
                : plain({"", "", resize_sizes(op.sizes)});
        add_attribute(written, "mode", Resize::mode_names.of(op.mode));
        add_attribute(written, "coordinate_transformation_mode",
                      Resize::coordinate_names.of(op.coordinates));
        add_attribute(written, "nearest_mode", Resize::rounding_names.of(op.rounding));
    }
};

}  // namespace

void write_node(const Node& node, onnx::GraphProto& file, PartWriter& parts,
                const std::set<std::string>& indices) {
    Node written = node;
    for (std::string& input : written.inputs) {
        if (only_moves(node.op) || !indices.contains(input)) continue;
        NodeProto& cast = parts.add_step(file, "Cast", {input});
        add_attribute(cast, "to", std::int64_t{onnx::TensorProto::FLOAT});
        input = cast.output(0);
    }
    std::visit(WriteNode{written, file, parts}, node.op);
    if (!node.alias.empty())
        file.mutable_node()->rbegin()->set_doc_string(std::string(alias_prefix) + node.alias);
}

}  // namespace espalier::onnx_format
