// Reads QuantizeLinear and DequantizeLinear. On a constant each is worked out at once. On an
// activation the pair is one layer, which rounds.
#include <cmath>

#include "formats/onnx/read/draft.h"
#include "graph/operators/axes.h"
#include "graph/quantization.h"

namespace espalier::onnx_format {
namespace {

using onnx::TensorProto;

/// A node's scales and zero points: one of each, or one for each index on its axis.
struct Grid {
    std::vector<float> scales;
    std::vector<float> zero_points;
};

Grid read_grid(NodeReader& node) {
    if (node.integer("block_size", 0) != 0) throw Unsupported("in blocks");
    Grid grid{node.constant(1).values};
    grid.zero_points.resize(grid.scales.size());
    if (node.has_input(2)) {
        if (!node.is_constant(2)) throw Unsupported("whose zero point is not a constant");
        grid.zero_points = node.draft().constants.floats(node.input(2).name, decode_levels).values;
    }
    const auto is_scale = [](float scale) { return scale > 0 && std::isfinite(scale); };
    if (grid.scales.empty() || grid.scales.size() != grid.zero_points.size() ||
        !std::ranges::all_of(grid.scales, is_scale))
        throw InputError("it needs scales above 0, and as many zero points");
    return grid;
}

/// Replaces each value of `tensor` with `function(value, scale, zero_point)`.
Tensor transformed(const NodeReader& node, Tensor tensor, const Grid& grid, const auto& function) {
    std::size_t run = tensor.values.size();
    if (grid.scales.size() > 1) {
        const std::size_t axis = axis_index(node.integer("axis", 1), tensor.shape.size());
        if (tensor.shape[axis] != std::ssize(grid.scales))
            throw InputError("it has {} scales for {} channels", grid.scales.size(),
                             tensor.shape[axis]);
        run = 1;
        for (std::size_t i = axis + 1; i < tensor.shape.size(); ++i) run *= tensor.shape[i];
    }
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
        const std::size_t channel = i / run % grid.scales.size();
        tensor.values[i] =
            function(tensor.values[i], grid.scales[channel], grid.zero_points[channel]);
    }
    return tensor;
}

float lowest_level(NodeReader& node) {
    const auto is = [&](TensorProto::DataType type) {
        return node.has_input(2) ? node.draft().constants.has_type(node.input(2).name, type)
                                 : node.integer("output_dtype", TensorProto::UINT8) == type;
    };
    if (!is(TensorProto::INT8) && !is(TensorProto::UINT8))
        throw Unsupported("to other than 8-bit integers");
    return is(TensorProto::INT8) ? -ByteGrid::centre : 0;
}

void read_quantize(NodeReader& node) {
    const float lowest = lowest_level(node);
    const Grid grid = read_grid(node);
    Draft& draft = node.draft();
    if (node.is_constant(0)) {
        const auto level = [&](float value, float scale, float zero_point) {
            return std::clamp(std::nearbyint(value / scale) + zero_point, lowest, lowest + 255);
        };
        return draft.constants.add(node.output(), transformed(node, node.constant(0), grid, level));
    }
    if (grid.scales.size() > 1) throw Unsupported("of an activation, by channel");
    node.shape(0);
    draft.rounded[node.output()] = {node.input(0).name, grid.scales[0], grid.zero_points[0],
                                    lowest};
}

void read_dequantize(NodeReader& node) {
    const Grid grid = read_grid(node);
    Draft& draft = node.draft();
    const std::string source = node.input(0).name;
    if (node.is_constant(0)) {
        const auto value = [](float level, float scale, float zero_point) {
            return (level - zero_point) * scale;
        };
        draft.constants.add(
            node.output(),
            transformed(node, draft.constants.floats(source, decode_levels), grid, value));
        draft.scales[node.output()] = grid.scales;
        return;
    }
    if (draft.unreachable.contains(source)) throw Unreachable{};
    const auto rounded = draft.rounded.find(source);
    if (rounded == draft.rounded.end() || grid.scales != std::vector{rounded->second.scale} ||
        grid.zero_points[0] != rounded->second.zero_point)
        throw Unsupported("that does not undo a QuantizeLinear");
    const Rounded& pair = rounded->second;
    node.add(Unary{Unary::quantize, pair.scale, pair.lowest_level - pair.zero_point},
             {{pair.source}});
}

}  // namespace

std::vector<OperatorReader> quantization_readers() {
    return {
        {"DequantizeLinear", read_dequantize, 3, {"axis", "block_size"}},
        {"QuantizeLinear", read_quantize, 3, {"axis", "block_size", "output_dtype", "saturate"}},
    };
}

}  // namespace espalier::onnx_format
