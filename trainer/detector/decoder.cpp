#include "trainer/detector/decoder.h"

#include <algorithm>
#include <cmath>

#include "graph/quantization.h"
#include "graph/reference/reference.h"

namespace espalier {
namespace {

constexpr double least_raised = 4;

/// An int8 model's rounding and clipping depend on its data, and are no part of its decoding.
bool only_limits(const Node& node) {
    const auto* unary = std::get_if<Unary>(&node.op);
    return unary != nullptr && (rounds(node) || unary->function == Unary::clip);
}

Tensor run_decoder(const Graph& graph, const Shapes& shapes, const std::string& output,
                   bool raised) {
    std::set<std::string> needed{output};
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (needed.contains(node->outputs[0]) && !has_learnt_weights(graph, *node))
            needed.insert(node->inputs.begin(), node->inputs.end());
    }
    std::map<std::string, Tensor> values;
    int layers = 0;
    const auto stand_in = [&](const std::string& tensor) {
        constexpr int distinct = 31;
        const double own = least_raised + 2.0 * (layers++ % distinct) / distinct;
        values[tensor] = filled(shapes.at(tensor), raised ? static_cast<float>(own) : 0);
    };
    const auto value_of = [&](const std::string& tensor) {
        return values.contains(tensor) ? &values.at(tensor) : &graph.constants.at(tensor);
    };
    for (const Input& input : graph.inputs) {
        if (needed.contains(input.name)) stand_in(input.name);
    }
    for (const Node& node : graph.nodes) {
        if (!needed.contains(node.outputs[0])) continue;
        if (has_learnt_weights(graph, node)) {
            stand_in(node.outputs[0]);
            continue;
        }
        std::vector<const Tensor*> inputs(node.inputs.size());
        std::ranges::transform(node.inputs, inputs.begin(), value_of);
        values[node.outputs[0]] = only_limits(node) ? *inputs[0] : run_reference(node.op, inputs);
    }
    return *value_of(output);
}

bool at_every_anchor(const AnchorTable& table, const auto& holds) {
    for (std::int64_t anchor = 0; anchor < table.anchors(); ++anchor) {
        if (!holds(anchor)) return false;
    }
    return true;
}

bool is_near(double value, double wanted) {
    return std::abs(value - wanted) < 0.01;
}

/// Whether many boxes are an earlier one moved to the right. A cell's anchors may lie together, so
/// that one is up to some dozens back.
bool steps_along_rows(const AnchorTable& boxes, bool corners) {
    constexpr std::int64_t most_to_a_cell = 24;
    for (std::int64_t back = 1; back <= most_to_a_cell; ++back) {
        std::int64_t steps = 0;
        for (std::int64_t anchor = back; anchor < boxes.anchors(); ++anchor) {
            const auto change = [&](std::int64_t column) {
                return boxes(anchor, column) - boxes(anchor - back, column);
            };
            const double step = change(0);
            const double stray = std::abs(change(1)) + std::abs(change(3)) +
                                 std::abs(change(2) - (corners ? step : 0));
            if (stray < step / 4) ++steps;
        }
        if (3 * steps > boxes.anchors()) return true;
    }
    return false;
}

}  // namespace

Decoder::Decoder(const Graph& graph, const Shapes& shapes, const std::string& output,
                 bool anchors_last)
    : anchors_last_(anchors_last),
      at_rest_(run_decoder(graph, shapes, output, false)),
      raised_(run_decoder(graph, shapes, output, true)) {}

std::optional<PlacedBoxes> Decoder::placed_boxes(PictureSize size) const {
    const AnchorTable boxes = at_rest();
    for (const bool corners : {false, true}) {
        if (!steps_along_rows(boxes, corners)) continue;
        double furthest = 0;
        for (std::int64_t anchor = 0; anchor < boxes.anchors(); ++anchor)
            furthest = std::max(furthest, (boxes(anchor, 0) + boxes(anchor, corners ? 2 : 0)) / 2);
        if (furthest < 1.5) return PlacedBoxes{corners, Detector::Units::fractions};
        if (4 * furthest > static_cast<double>(size.width))
            return PlacedBoxes{corners, Detector::Units::pixels};
    }
    return std::nullopt;
}

bool Decoder::is_bare(std::int64_t column) const {
    const AnchorTable low = at_rest();
    const AnchorTable high = raised();
    return at_every_anchor(low, [&](std::int64_t anchor) {
        return low(anchor, column) == 0 && high(anchor, column) >= least_raised;
    });
}

bool Decoder::is_sigmoid(std::int64_t column) const {
    const AnchorTable low = at_rest();
    const AnchorTable high = raised();
    return column < low.columns() && at_every_anchor(low, [&](std::int64_t anchor) {
               return is_near(low(anchor, column), 0.5) && is_near(high(anchor, column), 0.99);
           });
}

bool Decoder::is_always_one(std::int64_t column) const {
    const AnchorTable low = at_rest();
    return at_every_anchor(low,
                           [&](std::int64_t anchor) { return is_near(low(anchor, column), 1); });
}

bool Decoder::is_softmax_from(std::int64_t first) const {
    return std::ranges::all_of(std::array{at_rest(), raised()}, [&](const AnchorTable& table) {
        return at_every_anchor(table, [&](std::int64_t anchor) {
            double sum = 0;
            for (std::int64_t column = first; column < table.columns(); ++column)
                sum += table(anchor, column);
            return is_near(sum, 1);
        });
    });
}

bool Decoder::differ_in_layer(std::int64_t column, std::int64_t other) const {
    return is_sigmoid(column) && is_sigmoid(other) && raised()(0, column) != raised()(0, other);
}

}  // namespace espalier
