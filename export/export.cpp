#include "export/export.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "formats/onnx.h"
#include "graph/reference.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

constexpr std::uint64_t noise_seed = 1;

/// The reference interpreter is slow, so longer sides than this are shortened where they can be.
constexpr std::int64_t longest_checked_side = 32;

void refuse_non_finite(const Graph& graph, std::string_view remedy) {
    for (const auto& [name, tensor] : graph.constants) {
        if (!std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); })) {
            throw InputError("cannot export: '{}' holds a value that is not finite\n  {}", name,
                             remedy);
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

Graph ready_to_ship(Graph graph) {
    refuse_non_finite(graph, "if training diverged, export an earlier checkpoint");
    fold_batch_norm(graph);
    refuse_non_finite(graph, "the batch norm after it has a negative variance, or is too large");
    flush_denormal_weights(graph);
    for (Node& node : graph.nodes) {
        if (auto* max = std::get_if<MaxPool>(&node.op)) replace_ceil_mode(max->window);
        auto* average = std::get_if<AveragePool>(&node.op);
        if (average != nullptr && !average->count_padding) replace_ceil_mode(average->window);
    }
    return graph;
}

/// Inputs of the model's own shapes, or smaller ones if its layers accept them.
std::vector<Shape> shapes_to_check(Graph graph) {
    std::vector<Shape> own = workable_input_shapes(graph);
    for (Input& input : graph.inputs) {
        for (std::size_t axis = 2; axis < input.shape.size(); ++axis) {
            if (input.shape[axis] > longest_checked_side) input.shape[axis] = free_size;
        }
    }
    try {
        std::vector<Shape> other = workable_input_shapes(graph);
        const auto no_larger = [](const Shape& left, const Shape& right) {
            return element_count(left) <= element_count(right);
        };
        return std::ranges::equal(other, own, no_larger) ? other : own;
    } catch (const InputError&) {
        return own;
    }
}

Graph read_back(std::string_view file) {
    try {
        return parse_onnx(file, "the exported model");
    } catch (const InputError& error) {
        throw CheckFailure("cannot read back {}", error.what());
    }
}

double compare_outputs(const Graph& exported, const Graph& source,
                       const std::vector<Shape>& shapes) {
    Random random(noise_seed);
    std::vector<Tensor> inputs;
    inputs.reserve(shapes.size());
    for (const Shape& shape : shapes) inputs.push_back(noise(shape, random));
    const std::vector<Tensor> expected = run_reference(source, inputs);
    const std::vector<Tensor> actual = run_reference(exported, inputs);

    double largest = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const double error = relative_error(actual.at(i), expected[i]);
        if (error > reference_tolerance) {
            throw CheckFailure(
                "the exported model's output '{}' differs from the source's\n"
                "  the relative error is {:.2g}, and the limit is {:g}; nothing was written\n"
                "  look for a batch norm whose mean is far larger than its spread",
                source.outputs[i], error, reference_tolerance);
        }
        largest = std::max(largest, error);
    }
    return largest;
}

}  // namespace

PreparedExport prepare_export(const Graph& source, Encoding encoding) {
    // This comes first because it also validates the graph, which the rewrites take for granted.
    const std::vector<Shape> shapes = shapes_to_check(source);
    const Graph shipped = ready_to_ship(source);

    PreparedExport prepared{.file = serialize_onnx(shipped, {encoding})};
    check_onnx(prepared.file);
    prepared.result = {.bytes = prepared.file.size(),
                       .dense_bytes = encoding == Encoding::dense ? prepared.file.size()
                                                                  : serialize_onnx(shipped).size(),
                       .error = compare_outputs(read_back(prepared.file), source, shapes)};
    return prepared;
}

ExportResult export_model(const Graph& source, Encoding encoding,
                          const std::filesystem::path& path) {
    const PreparedExport prepared = prepare_export(source, encoding);
    write_file(path, prepared.file);
    return prepared.result;
}

}  // namespace espalier
