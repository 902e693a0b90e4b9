// Cuts channels out of each node's constants and attributes.
#include <algorithm>
#include <span>

#include "graph/operators/axes.h"
#include "graph/shapes.h"
#include "sparsity/channels/channels.h"

namespace espalier {
namespace {

template <class Value>
std::vector<Value> kept_along(const std::vector<Value>& values, const Shape& shape,
                              std::size_t axis, const std::vector<bool>& goes) {
    std::int64_t inner = 1;
    for (std::size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
    std::vector<Value> kept;
    for (std::int64_t start = 0; start < std::ssize(values); start += inner) {
        if (!goes[start / inner % shape[axis]])
            kept.insert(kept.end(), values.begin() + start, values.begin() + start + inner);
    }
    return kept;
}

class Cutter {
public:
    Cutter(const ChannelMap& channels, const std::vector<bool>& removed, Graph& graph, Masks& masks)
        : channels_(channels),
          removed_(removed),
          graph_(graph),
          masks_(masks),
          shapes_(infer_shapes(graph, workable_input_shapes(graph))) {}

    void cut(Node& node) {
        const BundleList& output = channels_.bundles_of.at(node.outputs[0]);
        if (has_weights(node)) return cut_weighted(node, output);
        if (auto* slice = std::get_if<Slice>(&node.op)) return move_ends(*slice, node.inputs[0]);
        if (count_kept(output) == std::ssize(output)) return;
        if (auto* resize = std::get_if<Resize>(&node.op)) {
            if (!resize->sizes.empty() && resize->sizes[1] != 0)
                resize->sizes[1] = count_kept(output);
        }
        for (const std::string& name : node.inputs) {
            if (!graph_.constants.contains(name)) continue;
            const Shape& shape = shapes_.at(name);
            // Broadcasting lines a constant up with the output's last axis.
            const std::int64_t axis =
                node.is<BatchNorm>() || node.is<InstanceNorm>()
                    ? 0
                    : 1 + std::ssize(shape) - std::ssize(shapes_.at(node.outputs[0]));
            if (axis >= 0 && shape[axis] > 1) cut_constant(name, axis, output);
        }
    }

private:
    std::int64_t count_kept(std::span<const std::int32_t> list) const {
        return std::ranges::count_if(list, [&](std::int32_t bundle) { return !removed_[bundle]; });
    }

    /// `list` may be longer than the axis, as that of a grouped convolution's input is.
    void cut_constant(const std::string& name, std::size_t axis, const BundleList& list) {
        if (!cut_.emplace(name, axis).second) return;
        Tensor& tensor = graph_.constants.at(name);
        std::vector<bool> goes(tensor.shape[axis]);
        for (std::size_t i = 0; i < goes.size(); ++i) goes[i] = removed_[list[i]];
        if (const auto mask = masks_.find(name); mask != masks_.end())
            mask->second = kept_along(mask->second, tensor.shape, axis, goes);
        tensor.values = kept_along(tensor.values, tensor.shape, axis, goes);
        tensor.shape[axis] = std::count(goes.begin(), goes.end(), false);
    }

    void cut_weighted(Node& node, const BundleList& output) {
        const BundleList& input = channels_.bundles_of.at(node.inputs[0]);
        std::int64_t* groups = nullptr;
        if (auto* conv = std::get_if<Conv>(&node.op)) groups = &conv->groups;
        if (auto* deconv = std::get_if<ConvTranspose>(&node.op)) groups = &deconv->groups;
        if (groups != nullptr && *groups > 1 && *groups == std::ssize(input)) {
            *groups = count_kept(input);
        } else {
            cut_constant(weight_name(node), 1, input);
        }
        for (std::size_t i = 1; i < node.inputs.size(); ++i)
            cut_constant(node.inputs[i], 0, output);
    }

    void move_ends(Slice& slice, const std::string& source) const {
        const std::span<const std::int32_t> input = channels_.bundles_of.at(source);
        if (count_kept(input) == std::ssize(input)) return;
        const Shape& shape = shapes_.at(source);
        const Progression taken = place_slice(slice, shape)[1];
        for (SliceRange& range : slice.ranges) {
            if (axis_index(range.axis, shape.size()) != 1) continue;
            range = {range.axis, count_kept(input.first(taken.first)),
                     count_kept(input.first(taken.first + taken.count))};
        }
    }

    const ChannelMap& channels_;
    const std::vector<bool>& removed_;
    Graph& graph_;
    Masks& masks_;
    /// As they were before any cut.
    Shapes shapes_;
    /// Each constant and axis that has been cut, since layers may share them.
    std::set<std::pair<std::string, std::size_t>> cut_;
};

}  // namespace

void remove_bundles(const ChannelMap& channels, const std::vector<bool>& removed, Graph& graph,
                    Masks& masks) {
    Cutter cutter(channels, removed, graph, masks);
    for (Node& node : graph.nodes) cutter.cut(node);
}

}  // namespace espalier
