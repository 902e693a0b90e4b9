// One function for each ONNX operator that can be read, and the table of them at the end.
#include <algorithm>
#include <numeric>

#include "formats/onnx/node_reader.h"

namespace espalier::onnx_format {
namespace {

/// `kernel` is used where the node has no `kernel_shape`. Shape inference checks the values.
Window read_window(const NodeReader& node, const Shape& kernel = {}) {
    Window window;
    window.kernel = node.integers("kernel_shape", kernel);
    const std::size_t rank = window.kernel.size();
    if (rank == 0) throw InputError("it has no kernel_shape");
    window.stride = node.integers("strides", Shape(rank, 1));
    window.dilation = node.integers("dilations", Shape(rank, 1));
    window.ceil_mode = node.integer("ceil_mode", 0) != 0;

    Shape pads(2 * rank, 0);
    const std::string auto_pad = node.text("auto_pad", "NOTSET");
    if (auto_pad == "NOTSET" || auto_pad.empty()) {
        pads = node.integers("pads", pads);
    } else if (auto_pad == "SAME_UPPER") {
        window.auto_pad = AutoPad::same_upper;
    } else if (auto_pad == "SAME_LOWER") {
        window.auto_pad = AutoPad::same_lower;
    } else if (auto_pad != "VALID") {
        throw Unsupported("with auto_pad '{}'", auto_pad);
    }
    if (pads.size() != 2 * rank) {
        throw InputError("pads has {} values, and needs 2 for each of {} axes", pads.size(), rank);
    }
    const auto middle = pads.begin() + std::ssize(window.kernel);
    window.pad_begin.assign(pads.begin(), middle);
    window.pad_end.assign(middle, pads.end());
    return window;
}

void read_conv(NodeReader& node) {
    Tensor weight = node.constant(1);
    if (weight.shape.size() < 3) {
        throw InputError("its weight {} has no spatial axes", format_shape(weight.shape));
    }
    const Conv conv{read_window(node, Shape(weight.shape.begin() + 2, weight.shape.end())),
                    node.integer("group", 1)};
    std::vector<std::string> inputs{node.activation(0), node.keep(1, std::move(weight))};
    if (node.has_input(2)) inputs.push_back(node.keep(2));
    node.add(conv, inputs);
}

Tensor transposed(const Tensor& matrix) {
    const std::int64_t rows = matrix.shape[0];
    const std::int64_t columns = matrix.shape[1];
    Tensor result = filled({columns, rows}, 0);
    for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column) {
            result.values[column * rows + row] = matrix.values[row * columns + column];
        }
    }
    return result;
}

/// A factor of 1 leaves every bit alone, a NaN's too.
Tensor scaled(Tensor tensor, float factor) {
    if (factor != 1) {
        for (float& value : tensor.values) value *= factor;
    }
    return tensor;
}

Tensor broadcast_bias(const Tensor& c, std::int64_t outputs) {
    if (c.shape.size() <= 2 && c.values.size() == 1) return filled({outputs}, c.values[0]);
    if (c.shape == Shape{outputs} || c.shape == Shape{1, outputs}) return {{outputs}, c.values};
    if (c.shape.size() == 2 && c.shape[0] > 1)
        throw Unsupported("whose C has a row for each image");
    throw InputError("its C {} does not fit its {} outputs", format_shape(c.shape), outputs);
}

void read_gemm(NodeReader& node) {
    if (node.integer("transA", 0) != 0) throw Unsupported("with transA");
    Tensor weight = scaled(node.constant(1), node.real("alpha", 1));
    if (weight.shape.size() != 2) {
        throw InputError("its weight {} is not a matrix", format_shape(weight.shape));
    }
    if (node.integer("transB", 0) == 0) weight = transposed(weight);
    const std::int64_t outputs = weight.shape[0];
    std::vector<std::string> inputs{node.activation(0), node.keep(1, std::move(weight))};
    if (node.has_input(2)) {
        const Tensor bias = broadcast_bias(node.constant(2), outputs);
        inputs.push_back(node.keep(2, scaled(bias, node.real("beta", 1))));
    }
    node.add(Linear{}, inputs);
}

void read_batch_norm(NodeReader& node) {
    if (node.integer("training_mode", 0) != 0 || node.has_output(1)) {
        throw Unsupported("in training mode");
    }
    if (node.integer("spatial", 1) == 0) throw Unsupported("with spatial 0");
    node.add(BatchNorm{node.real("epsilon", 1e-5F), node.real("momentum", 0.9F)},
             {node.activation(0), node.keep(1), node.keep(2), node.keep(3), node.keep(4)});
}

void read_max_pool(NodeReader& node) {
    node.add(MaxPool{read_window(node)}, {node.activation(0)});
}

void read_average_pool(NodeReader& node) {
    node.add(AveragePool{read_window(node), node.integer("count_include_pad", 0) != 0},
             {node.activation(0)});
}

void read_flatten(NodeReader& node) {
    node.add(Flatten{node.integer("axis", 1)}, {node.activation(0)});
}

template <class Op>
void read_plain(NodeReader& node) {
    node.add(Op{}, {node.activation(0)});
}

/// In `target`, -1 is whatever is left over, and 0 may copy the input's size.
bool flattens(const Shape& target, const Shape& input, bool zero_copies) {
    if (input.empty()) return false;
    const Shape flat = output_shape(Flatten{}, {input});
    for (std::size_t i = 0; i < 2; ++i) {
        const bool copies = zero_copies && target[i] == 0 && i < input.size();
        if (target[i] != -1 && (copies ? input[i] : target[i]) != flat[i]) return false;
    }
    return target != Shape{-1, -1};
}

void read_reshape(NodeReader& node) {
    if (!node.has_input(1)) throw Unsupported("from before opset 5");
    const Shape target = node.constant_integers(1);
    const std::optional<Shape> input = node.trial_shape(0);
    if (target.size() != 2 ||
        (input && !flattens(target, *input, node.integer("allowzero", 0) == 0))) {
        throw Unsupported("other than to one row for each image");
    }
    node.add(Flatten{}, {node.activation(0)});
}

bool are_spatial_axes(Shape axes, std::int64_t rank) {
    if (rank < 3) return false;
    for (std::int64_t& axis : axes) axis += axis < 0 ? rank : 0;
    std::ranges::sort(axes);
    Shape spatial(rank - 2);
    std::iota(spatial.begin(), spatial.end(), 2);
    return axes == spatial;
}

void read_reduce_mean(NodeReader& node) {
    const Shape axes = node.has_input(1) ? node.constant_integers(1) : node.integers("axes", {});
    const std::optional<Shape> input = node.trial_shape(0);
    if (input && !are_spatial_axes(axes, std::ssize(*input))) {
        throw Unsupported("over other axes than all the spatial ones");
    }
    if (node.integer("keepdims", 1) != 0) {
        node.add(GlobalAveragePool{}, {node.activation(0)});
    } else {
        node.add(Flatten{}, {node.add_before("pool", GlobalAveragePool{}, {node.activation(0)})});
    }
}

}  // namespace

// Attributes that are listed and never read are those of old opsets that change no result.
const std::vector<OperatorReader>& operator_readers() {
    static const std::vector<OperatorReader> readers{
        {"AveragePool",
         read_average_pool,
         1,
         {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads",
          "strides"}},
        {"BatchNormalization",
         read_batch_norm,
         5,
         {"consumed_inputs", "epsilon", "is_test", "momentum", "spatial", "training_mode"}},
        {"Conv",
         read_conv,
         3,
         {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}},
        {"Flatten", read_flatten, 1, {"axis"}},
        {"Gemm", read_gemm, 3, {"alpha", "beta", "broadcast", "transA", "transB"}},
        {"GlobalAveragePool", read_plain<GlobalAveragePool>, 1, {}},
        {"Identity", read_plain<Identity>, 1, {}},
        {"MaxPool",
         read_max_pool,
         1,
         {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order",
          "strides"}},
        {"ReduceMean", read_reduce_mean, 2, {"axes", "keepdims", "noop_with_empty_axes"}},
        {"Relu", read_plain<Relu>, 1, {"consumed_inputs"}},
        {"Reshape", read_reshape, 2, {"allowzero"}},
    };
    return readers;
}

}  // namespace espalier::onnx_format
