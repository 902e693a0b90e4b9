// Reads the operators that have weights or a window.
#include <algorithm>
#include <utility>

#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"
#include "graph/tensor/filters.h"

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
    window.ceil_mode = node.flag("ceil_mode");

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

Window window_of_filters(const NodeReader& node, const Tensor& weight) {
    if (weight.shape.size() < 3)
        throw InputError("its weight {} has no spatial axes", format_shape(weight.shape));
    element_count(weight.shape);
    return read_window(node, Shape(weight.shape.begin() + 2, weight.shape.end()));
}

void add_with_bias(NodeReader& node, const Operator& op, Feed weight) {
    std::vector<Feed> feeds{node.input(0)};
    feeds.push_back(std::move(weight));
    if (node.has_input(2)) feeds.push_back(node.weight(2));
    node.add(op, std::move(feeds));
}

void read_conv(NodeReader& node) {
    Feed weight = node.weight(1);
    const Conv conv{window_of_filters(node, *weight.value), node.integer("group", 1)};
    add_with_bias(node, conv, std::move(weight));
}

/// Turns `auto_pad` and `output_shape` into the padding that gives the size they ask for.
void make_padding_explicit(NodeReader& node, ConvTranspose& conv) {
    Window& window = conv.window;
    const Shape wanted = node.integers("output_shape");
    if (wanted.empty() && window.auto_pad == AutoPad::none) return;
    const std::size_t rank = window.kernel.size();
    if (!wanted.empty() && (wanted.size() < rank || std::ranges::min(wanted) < 1))
        throw InputError("its output_shape needs a size for each of {} axes", rank);
    const bool upper = std::exchange(window.auto_pad, AutoPad::none) == AutoPad::same_upper;
    window.pad_begin = window.pad_end = Shape(rank, 0);

    const ProbedShape input = node.shape(0);
    const std::vector<WindowAxis> axes = place_transposed(window, conv.output_padding, input.own());
    for (std::size_t i = 0; i < rank; ++i) {
        if (!wanted.empty() && input.is_free(i + 2)) node.fix_sizes();
        const std::int64_t size =
            wanted.empty() ? axes[i].output * axes[i].stride : wanted[wanted.size() - rank + i];
        // ONNX Runtime makes this shorter than the specification does.
        if (size > axes[i].input && wanted.empty())
            throw Unsupported("with auto_pad and a kernel smaller than its stride");
        const std::int64_t total = std::max<std::int64_t>(0, axes[i].input - size);
        window.pad_begin[i] = upper ? total / 2 : total - total / 2;
        window.pad_end[i] = total - window.pad_begin[i];
        conv.output_padding[i] += size - (axes[i].input - total);
    }
}

void read_conv_transpose(NodeReader& node) {
    Feed weight = node.weight(1);
    ConvTranspose conv{window_of_filters(node, *weight.value), node.integer("group", 1), {}};
    conv.output_padding = node.integers("output_padding", Shape(conv.window.kernel.size(), 0));
    make_padding_explicit(node, conv);
    weight.value = swap_filter_axes(*weight.value, conv.groups);
    add_with_bias(node, conv, std::move(weight));
}

/// A factor of 1 leaves every bit alone, a NaN's too.
Tensor scaled(Tensor tensor, float factor) {
    if (factor != 1) {
        for (float& value : tensor.values) value *= factor;
    }
    return tensor;
}

void read_gemm(NodeReader& node) {
    Tensor weight = scaled(node.constant(1), node.real("alpha", 1));
    if (weight.shape.size() != 2)
        throw InputError("its weight {} is not a matrix", format_shape(weight.shape));
    if (!node.flag("transB")) weight = swap_filter_axes(weight, 1);
    const std::int64_t outputs = weight.shape[0];

    std::vector<Feed> feeds{node.input(0)};
    if (node.flag("transA")) feeds[0] = node.add_before("transpose", Transpose{{1, 0}}, feeds);
    feeds.push_back({node.input(1).name, std::move(weight)});
    if (!node.has_input(2)) return node.add(Linear{}, std::move(feeds));

    Tensor c = scaled(node.constant(2), node.real("beta", 1));
    if (c.shape.size() == 2 && c.shape[0] > 1) {
        return node.add(Binary{Binary::add},
                        {node.add_before("product", Linear{}, std::move(feeds)),
                         {node.input(2).name, std::move(c)}});
    }
    if (c.values.size() == 1) c = filled({outputs}, c.values[0]);
    if (c.shape == Shape{1, outputs}) c.shape = {outputs};
    feeds.push_back({node.input(2).name, std::move(c)});
    node.add(Linear{}, std::move(feeds));
}

/// A list is taken for one row on the left, and for one column on the right.
void add_product(NodeReader& node) {
    std::vector<Feed> feeds{node.input(0), node.input(1)};
    Shape added;
    for (const int side : {0, 1}) {
        if (node.rank(side) != 1) continue;
        feeds[side] =
            node.add_before(side == 0 ? "row" : "column", Unsqueeze{{side}}, {feeds[side]});
        added.push_back(side - 2);
    }
    if (added.empty()) return node.add(MatMul{}, feeds);
    node.add(Squeeze{added}, {node.add_before("product", MatMul{}, feeds)});
}

/// With a weight, above two axes it is a convolution with one tap, on the last axis moved to the
/// channels' place.
void read_mat_mul(NodeReader& node) {
    constexpr std::int64_t most_axes = 5;
    const std::int64_t rank = node.rank(0);
    if (node.verbatim() || !node.is_constant(1) || node.rank(1) != 2 || rank < 2 ||
        rank > most_axes)
        return add_product(node);
    Feed weight = node.weight(1);
    weight.value = swap_filter_axes(*weight.value, 1);
    if (rank == 2) return node.add(Linear{}, {node.input(0), weight});

    Shape first = axes_between(0, rank);
    Shape last = first;
    std::rotate(first.begin() + 1, first.end() - 1, first.end());
    std::rotate(last.begin() + 1, last.begin() + 2, last.end());
    weight.value->shape.resize(rank, 1);
    Feed x = node.add_before("channels_first", Transpose{first}, {node.input(0)});
    x = node.add_before("product", Conv{uniform_window(rank - 2, 1)}, {x, weight});
    node.add(Transpose{last}, {x});
}

void read_max_pool(NodeReader& node) {
    node.add(MaxPool{read_window(node)}, {node.input(0)});
}

void read_average_pool(NodeReader& node) {
    node.add(AveragePool{read_window(node), node.flag("count_include_pad")}, {node.input(0)});
}

std::vector<std::string_view> window_and(std::vector<std::string_view> others) {
    others.insert(others.end(), {"auto_pad", "dilations", "kernel_shape", "pads", "strides"});
    return others;
}

}  // namespace

std::vector<OperatorReader> layer_readers() {
    return {
        {"AveragePool", read_average_pool, 1, window_and({"ceil_mode", "count_include_pad"})},
        {"Conv", read_conv, 3, window_and({"group"})},
        {"ConvTranspose", read_conv_transpose, 3,
         window_and({"group", "output_padding", "output_shape"})},
        {"Gemm", read_gemm, 3, {"alpha", "beta", "broadcast", "transA", "transB"}},
        {"GlobalAveragePool", read_plain<GlobalAveragePool>, 1},
        {"GlobalMaxPool", read_plain<GlobalMaxPool>, 1},
        {"MatMul", read_mat_mul, 2},
        {"MaxPool", read_max_pool, 1, window_and({"ceil_mode", "storage_order"})},
    };
}

}  // namespace espalier::onnx_format
