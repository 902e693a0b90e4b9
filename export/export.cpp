#include "export/export.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "export/compare.h"
#include "formats/onnx.h"
#include "graph/quantization.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

void refuse_non_finite(const Graph& graph, std::string_view remedy) {
    for (const Node& node : graph.nodes) {
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            const Role role = role_of(graph, node, i);
            // A mask, for one, may be infinite on purpose.
            const auto is_bad = [&](float value) {
                return role == Role::fixed ? std::isnan(value) : !std::isfinite(value);
            };
            if (role != Role::activation &&
                std::ranges::any_of(graph.constants.at(node.inputs[i]).values, is_bad)) {
                throw InputError("cannot export: '{}' holds a value that is not finite\n  {}",
                                 node.inputs[i], remedy);
            }
        }
    }
}

/// Before opset 22, ONNX's shape inference counts the last window that `ceil_mode` drops, and then
/// refuses a linear layer after it. End padding gives the same windows at every input size.
void replace_ceil_mode(Window& window) {
    if (!window.ceil_mode || window.auto_pad != AutoPad::none) return;
    Shape pad_end;
    bool may_drop = false;
    for (std::size_t i = 0; i < window.kernel.size(); ++i) {
        const std::int64_t wanted = window.pad_end[i] + window.stride[i] - 1;
        pad_end.push_back(std::min(wanted, (window.kernel[i] - 1) * window.dilation[i]));
        // ONNX Runtime refuses such padding, which only a dilated window can need.
        if (pad_end[i] >= window.kernel[i]) return;
        may_drop = may_drop || pad_end[i] < wanted;
    }
    if (!may_drop) return;
    window.pad_end = pad_end;
    window.ceil_mode = false;
}

/// A Resize that keeps some sizes would otherwise be written with operators on shapes.
void fix_sizes(Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    for (Input& input : graph.inputs) input.shape = shapes.at(input.name);
    for (Node& node : graph.nodes) {
        auto* resize = std::get_if<Resize>(&node.op);
        if (resize != nullptr && !resize->sizes.empty()) resize->sizes = shapes.at(node.outputs[0]);
    }
}

Graph ready_to_ship(Graph graph) {
    refuse_non_finite(graph, "if training diverged, export an earlier checkpoint");
    fold_batch_norm(graph);
    refuse_non_finite(graph, "the batch norm after it has a negative variance, or is too large");
    flush_denormal_weights(graph);
    drop_stale_scales(graph);
    for (Node& node : graph.nodes) {
        if (auto* max = std::get_if<MaxPool>(&node.op)) replace_ceil_mode(max->window);
        auto* average = std::get_if<AveragePool>(&node.op);
        if (average != nullptr && !average->count_padding) replace_ceil_mode(average->window);
    }
    return graph;
}

Graph read_back(std::string_view file) {
    try {
        return parse_onnx(file, "the exported model");
    } catch (const InputError& error) {
        throw CheckFailure("cannot read back {}", error.what());
    }
}

}  // namespace

PreparedExport prepare_export(const Graph& source, const OnnxOptions& options) {
    // This comes first because it also validates the graph, which the rewrites take for granted.
    workable_input_shapes(source);
    Graph inference = bypassing(source, [](const Node& node) { return node.is<Dropout>(); });
    if (!options.fixed_inputs.empty()) fix_sizes(inference, options.fixed_inputs);
    Graph shipped = ready_to_ship(inference);

    PreparedExport prepared{.file = serialize_onnx(shipped, options)};
    check_onnx(prepared.file);
    if (read_back(prepared.file) != shipped)
        throw CheckFailure("the exported model reads back as another one; nothing was written");
    const bool plain = options.encoding == Encoding::dense && !is_quantized(shipped);
    const OnnxOptions dense{Encoding::dense, options.opset, options.fixed_inputs};
    prepared.result = {
        .bytes = prepared.file.size(),
        .dense_bytes = plain ? prepared.file.size()
                             : serialize_onnx(without_quantization(shipped), dense).size(),
        .error = compare_with_source(shipped, inference)};
    prepared.graph = std::move(shipped);
    return prepared;
}

ExportResult export_model(const Graph& source, const OnnxOptions& options,
                          const std::filesystem::path& path) {
    const PreparedExport prepared = prepare_export(source, options);
    write_file(path, prepared.file);
    return prepared.result;
}

}  // namespace espalier
