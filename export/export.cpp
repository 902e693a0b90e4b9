#include "export/export.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "export/compare.h"
#include "export/portable.h"
#include "formats/onnx.h"
#include "graph/ports.h"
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

/// A Resize that keeps some sizes would otherwise be written with operators on shapes.
void fix_sizes(Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    for (Input& input : graph.inputs) input.shape = shapes.at(input.name);
    for (Node& node : graph.nodes) {
        auto* resize = std::get_if<Resize>(&node.op);
        if (resize != nullptr && !resize->sizes.empty()) resize->sizes = shapes.at(node.outputs[0]);
    }
}

Graph ready_to_ship(Graph graph, const OnnxOptions& options) {
    refuse_non_finite(graph, "if training diverged, export an earlier checkpoint");
    fold_batch_norm(graph);
    refuse_non_finite(graph, "the batch norm after it has a negative variance, or is too large");
    flush_denormal_weights(graph);
    drop_stale_scales(graph);
    make_portable(graph, options);
    return graph;
}

std::string dense_file(const Graph& shipped, OnnxOptions options) {
    options.encoding = Encoding::dense;
    Graph floats = without_quantization(shipped);
    make_portable(floats, options);
    return portable_file(floats, options);
}

/// The tail is the source's own, and may be newer than ONNX's checker.
std::string file_without_tail(Graph shipped, const OnnxOptions& options) {
    drop_tail(shipped);
    return portable_file(shipped, options);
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
    Graph shipped = ready_to_ship(inference, options);

    PreparedExport prepared{.file = portable_file(shipped, options)};
    check_onnx(shipped.tail ? file_without_tail(shipped, options) : prepared.file);
    if (read_back(prepared.file) != shipped)
        throw CheckFailure("the exported model reads back as another one; nothing was written");
    const bool plain = options.encoding == Encoding::dense && !is_quantized(shipped);
    prepared.result = {
        .bytes = prepared.file.size(),
        .dense_bytes = plain ? prepared.file.size() : dense_file(shipped, options).size(),
        .error = compare_with_source(shipped, inference)};
    prepared.graph = std::move(shipped);
    return prepared;
}

}  // namespace espalier
