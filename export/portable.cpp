#include "export/portable.h"

#include <algorithm>
#include <utility>

#include "formats/fixed_sizes.h"
#include "formats/onnx/read/simplify/pooled_rows.h"
#include "graph/quantization.h"

namespace espalier {
namespace {

/// The end padding with which a window that rounds down takes the places that it takes under
/// `ceil_mode`. Empty if `ceil_mode` drops no window, or if ONNX Runtime would refuse that padding,
/// which only a dilated window can need.
Shape padding_for_ceil_mode(const Window& window) {
    if (!window.ceil_mode || window.auto_pad != AutoPad::none) return {};
    Shape pad_end;
    bool may_drop = false;
    for (std::size_t i = 0; i < window.kernel.size(); ++i) {
        const std::int64_t wanted = window.pad_end[i] + window.stride[i] - 1;
        pad_end.push_back(std::min(wanted, (window.kernel[i] - 1) * window.dilation[i]));
        if (pad_end[i] >= window.kernel[i]) return {};
        may_drop = may_drop || pad_end[i] < wanted;
    }
    return may_drop ? pad_end : Shape{};
}

/// Before opset 22, ONNX's shape inference counts the last window that `ceil_mode` drops, and then
/// refuses a linear layer after it.
void replace_ceil_mode(Window& window) {
    Shape pad_end = padding_for_ceil_mode(window);
    if (pad_end.empty()) return;
    window.pad_end = std::move(pad_end);
    window.ceil_mode = false;
}

/// OpenCV ignores `count_include_pad`, and counts the padding only in files that PyTorch wrote.
/// OpenVINO also counts what a window that rounds up has beyond the padding. So the padding that
/// counts becomes a layer, and the pool counts none.
void take_out_padding(Graph& graph, std::size_t index) {
    Node& node = graph.nodes[index];
    auto& pool = std::get<AveragePool>(node.op);
    const Window counted = pool.window;
    Window& window = pool.window;
    replace_ceil_mode(window);
    Pad pad{{0, 0}, {0, 0}};
    for (std::size_t i = 0; i < window.kernel.size(); ++i) {
        pad.begin.push_back(std::exchange(window.pad_begin[i], 0));
        pad.end.push_back(counted.pad_end[i]);
        window.pad_end[i] -= counted.pad_end[i];
    }
    pool.count_padding = false;
    if (std::ranges::max(pad.begin) == 0 && std::ranges::max(pad.end) == 0) return;

    const std::string name = unused_layer_name(graph, node.name + ".pad");
    const Node padding{name, pad, {std::exchange(node.inputs[0], name)}, {name}};
    graph.nodes.insert(graph.nodes.begin() + static_cast<std::ptrdiff_t>(index), padding);
}

void rewrite_pools(Graph& graph, Encoding encoding) {
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        Operator& op = graph.nodes[i].op;
        if (auto* max = std::get_if<MaxPool>(&op)) replace_ceil_mode(max->window);
        auto* average = std::get_if<AveragePool>(&op);
        if (average == nullptr) continue;
        const Window& window = average->window;
        if (!average->count_padding) {
            replace_ceil_mode(average->window);
        } else if (window.auto_pad == AutoPad::none && std::ranges::max(window.dilation) == 1 &&
                   (window.ceil_mode || encoding == Encoding::dense)) {
            take_out_padding(graph, i);
        }
    }
}

/// OpenCV works out every shape as it reads a file, with 0 for each free size. That does no harm
/// where windows only follow one another, or are added up again. It does where tensors are joined
/// or reshaped, or where one is enlarged or cut to fit another.
bool needs_sizes_in_opencv(const Graph& graph) {
    const std::set<std::string> pooled = pooled_tensors(graph);
    bool resamples = false;
    bool combines = false;
    for (const Node& node : graph.nodes) {
        const auto* resize = std::get_if<Resize>(&node.op);
        const bool reshapes = (node.is<Flatten>() && !pooled.contains(node.inputs[0])) ||
                              node.is<Reshape>() || node.is<Squeeze>() || node.is<Unsqueeze>() ||
                              node.is<MatMul>() || node.is<LayerNorm>() || node.is<Gather>() ||
                              node.is<Expand>() || node.is<SpaceToDepth>();
        if (reshapes || node.is<Concat>() || (resize != nullptr && !resize->sizes.empty()))
            return true;
        resamples = resamples || resize != nullptr || node.is<ConvTranspose>() ||
                    node.is<DepthToSpace>() || node.is<Slice>();
        combines = combines || inputs_with(graph, node, Role::activation).size() > 1;
    }
    return resamples && combines;
}

}  // namespace

void make_portable(Graph& graph, const OnnxOptions& options) {
    rewrite_pools(graph, options.encoding);
    flatten_pooled_rows(graph);
    if (options.encoding != Encoding::dense) return;
    flatten_squeezed_rows(graph);
    if (has_sizes(graph, sizes_fixed_in_source) && needs_sizes_in_opencv(graph))
        graph.metadata[sizes_key] = sizes_pinned;
}

std::string portable_file(const Graph& graph, const OnnxOptions& options) {
    if (options.encoding != Encoding::dense || !options.fixed_inputs.empty() ||
        has_sizes(graph, sizes_pinned) || is_quantized(graph))
        return serialize_onnx(graph, options);
    Graph stated = graph;
    state_row_lengths(stated);
    return serialize_onnx(stated, options);
}

}  // namespace espalier
