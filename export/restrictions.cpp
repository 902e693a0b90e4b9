#include "export/restrictions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "formats/onnx.h"

namespace espalier {
namespace {

const Window* window_of(const Node& node) {
    return std::visit(
        [](const auto& op) -> const Window* {
            if constexpr (requires { op.window; }) return &op.window;
            return nullptr;
        },
        node.op);
}

bool pads_with_other_than_zero(const Node& node) {
    if (const auto* pad = std::get_if<Pad>(&node.op))
        return pad->border != Border::zero || pad->value != 0;
    const auto* median = std::get_if<MedianPool>(&node.op);
    return median != nullptr && median->border != Border::zero &&
           onnx_operators(node).contains("Pad");
}

bool slices_with_a_step(const Node& node) {
    if (const auto* slice = std::get_if<Slice>(&node.op))
        return std::ranges::any_of(slice->ranges,
                                   [](const SliceRange& range) { return range.step != 1; });
    return node.is<MedianPool>() && std::ranges::max(window_of(node)->stride) > 1;
}

/// Empty if the node keeps the rule.
std::string_view breach_of(Rule rule, const Node& node) {
    const Window* window = window_of(node);
    const auto unless = [](bool kept, std::string_view why) { return kept ? "" : why; };
    switch (rule) {
        case Rule::zero_padding:
            return unless(!pads_with_other_than_zero(node), "it needs a Pad that is not of zeros");
        case Rule::unit_slice_steps:
            return unless(!slices_with_a_step(node), "it needs a Slice with a step other than 1");
        case Rule::two_spatial_axes:
            return unless(window == nullptr || window->kernel.size() <= 2,
                          "its window has more than two axes");
        case Rule::equal_strides:
            return unless(!node.is<Conv>() ||
                              std::ranges::min(window->stride) == std::ranges::max(window->stride),
                          "its strides differ");
        case Rule::undilated_pools:
            return unless((!node.is<MaxPool>() && !node.is<AveragePool>()) ||
                              std::ranges::max(window->dilation) == 1,
                          "it is a dilated pool");
    }
    return {};
}

}  // namespace

std::vector<std::string> obstacles_to(const Restrictions& restrictions, const Graph& graph) {
    std::vector<std::string> obstacles;
    for (const Node& node : graph.nodes) {
        if (node.is<Dropout>()) continue;  // Export leaves it out.
        std::vector<std::string> reasons;
        const std::set<std::string> operators = onnx_operators(node);
        for (const std::string& lacking : restrictions.without) {
            if (std::ranges::count(operators, lower_case(lacking), lower_case) > 0)
                reasons.push_back("it needs the operator " + lacking);
        }
        if (restrictions.opset && least_opset(node) > *restrictions.opset)
            reasons.push_back(fmt::format("it needs opset {}, and the limit is {}",
                                          least_opset(node), *restrictions.opset));
        for (const Rule rule : restrictions.rules) {
            if (const auto breach = breach_of(rule, node); !breach.empty())
                reasons.emplace_back(breach);
        }
        if (!reasons.empty())
            obstacles.push_back(fmt::format("{} ({}): {}", place_of(node), type_name(node.op),
                                            fmt::join(reasons, "; ")));
    }
    return obstacles;
}

void refuse_obstacles(const Restrictions& restrictions, const Graph& graph) {
    const std::vector<std::string> obstacles = obstacles_to(restrictions, graph);
    if (obstacles.empty()) return;
    throw InputError(
        "it cannot read this model\n  {}\n  replace {}, or cut the model before with --outputs",
        fmt::join(obstacles, "\n  "), obstacles.size() == 1 ? "that layer" : "those layers");
}

}  // namespace espalier
