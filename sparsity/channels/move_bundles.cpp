// Cuts channels out of each node's constants and attributes, or puts them in another order.
#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "graph/operators/axes.h"
#include "graph/shapes.h"
#include "sparsity/channels/channels.h"

namespace espalier {
namespace {

using Bundles = std::span<const std::int32_t>;

template <class Value>
std::vector<Value> taken_along(const std::vector<Value>& values, const Shape& shape,
                               std::size_t axis, const Shape& indices) {
    std::int64_t inner = 1;
    for (std::size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
    std::vector<Value> taken;
    for (auto start = values.begin(); start != values.end(); start += shape[axis] * inner) {
        for (const std::int64_t index : indices)
            taken.insert(taken.end(), start + index * inner, start + (index + 1) * inner);
    }
    return taken;
}

class Mover {
public:
    /// `choose` says which indices stay, and in what order, on an axis that has those bundles.
    Mover(const ChannelMap& channels, std::function<Shape(Bundles)> choose, Graph& graph,
          Masks& masks)
        : channels_(channels),
          choose_(std::move(choose)),
          graph_(graph),
          masks_(masks),
          shapes_(infer_shapes(graph, workable_input_shapes(graph))) {}

    void move(Node& node) {
        const BundleList& output = channels_.bundles_of.at(node.outputs[0]);
        if (has_weights(node)) return move_weighted(node, output);
        if (auto* slice = std::get_if<Slice>(&node.op)) return move_ends(*slice, node.inputs[0]);
        const Shape chosen = choose_(output);
        if (chosen.size() == output.size() && std::ranges::is_sorted(chosen)) return;
        if (auto* resize = std::get_if<Resize>(&node.op)) {
            if (!resize->sizes.empty() && resize->sizes[1] != 0)
                resize->sizes[1] = std::ssize(chosen);
        }
        for (const std::string& name : node.inputs) {
            if (!graph_.constants.contains(name)) continue;
            const Shape& shape = shapes_.at(name);
            // Broadcasting lines a constant up with the output's last axis.
            const std::int64_t axis =
                node.is<BatchNorm>() || node.is<InstanceNorm>()
                    ? 0
                    : 1 + std::ssize(shape) - std::ssize(shapes_.at(node.outputs[0]));
            if (axis >= 0 && shape[axis] > 1) move_constant(name, axis, output);
        }
    }

private:
    std::int64_t count_kept(Bundles list) const { return std::ssize(choose_(list)); }

    /// `list` may be longer than the axis, as that of a grouped convolution's input is.
    void move_constant(const std::string& name, std::size_t axis, Bundles list) {
        if (!moved_.emplace(name, axis).second) return;
        Tensor& tensor = graph_.constants.at(name);
        const Shape indices = choose_(list.first(tensor.shape[axis]));
        if (const auto mask = masks_.find(name); mask != masks_.end())
            mask->second = taken_along(mask->second, tensor.shape, axis, indices);
        tensor.values = taken_along(tensor.values, tensor.shape, axis, indices);
        tensor.shape[axis] = std::ssize(indices);
    }

    void move_weighted(Node& node, const BundleList& output) {
        const BundleList& input = channels_.bundles_of.at(node.inputs[0]);
        std::int64_t* groups = nullptr;
        if (auto* conv = std::get_if<Conv>(&node.op)) groups = &conv->groups;
        if (auto* deconv = std::get_if<ConvTranspose>(&node.op)) groups = &deconv->groups;
        if (groups != nullptr && *groups > 1 && *groups == std::ssize(input)) {
            *groups = count_kept(input);
        } else {
            move_constant(weight_name(node), 1, input);
        }
        for (std::size_t i = 1; i < node.inputs.size(); ++i)
            move_constant(node.inputs[i], 0, output);
    }

    void move_ends(Slice& slice, const std::string& source) const {
        const Bundles input = channels_.bundles_of.at(source);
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
    std::function<Shape(Bundles)> choose_;
    Graph& graph_;
    Masks& masks_;
    /// As they were before any cut.
    Shapes shapes_;
    /// Each constant and axis that has been done, since layers may share them.
    std::set<std::pair<std::string, std::size_t>> moved_;
};

}  // namespace

void remove_bundles(const ChannelMap& channels, const std::vector<bool>& removed, Graph& graph,
                    Masks& masks) {
    const auto choose = [&](Bundles list) {
        Shape kept;
        for (std::int64_t i = 0; i < std::ssize(list); ++i) {
            if (!removed[list[i]]) kept.push_back(i);
        }
        return kept;
    };
    Mover mover(channels, choose, graph, masks);
    for (Node& node : graph.nodes) mover.move(node);
}

std::vector<std::size_t> kinds_of_bundles(const ChannelMap& channels) {
    std::vector<std::vector<std::int32_t>> tensors(channels.kept_because.size());
    std::int32_t tensor = 0;
    for (const auto& entry : channels.bundles_of) {
        for (const std::int32_t bundle : entry.second) tensors[bundle].push_back(tensor);
        ++tensor;
    }
    std::map<std::vector<std::int32_t>, std::size_t> numbers;
    std::vector<std::size_t> kinds;
    kinds.reserve(tensors.size());
    for (std::size_t bundle = 0; bundle < tensors.size(); ++bundle) {
        tensors[bundle].push_back(channels.kept_because[bundle].empty() ? 0 : 1);
        kinds.push_back(
            numbers.try_emplace(std::move(tensors[bundle]), numbers.size()).first->second);
    }
    return kinds;
}

std::vector<BundleList> interchangeable_bundles(const ChannelMap& channels) {
    const std::vector<std::size_t> kinds = kinds_of_bundles(channels);
    std::map<std::size_t, BundleList> by_kind;
    std::vector<bool> seen(kinds.size());
    for (const auto& entry : channels.bundles_of) {
        for (const std::int32_t bundle : entry.second) {
            if (!seen[bundle] && channels.kept_because[bundle].empty())
                by_kind[kinds[bundle]].push_back(bundle);
            seen[bundle] = true;
        }
    }
    std::vector<BundleList> sets;
    sets.reserve(by_kind.size());
    for (auto& entry : by_kind) sets.push_back(std::move(entry.second));
    return sets;
}

void reorder_bundles(const Reordering& order, Graph& graph, Masks& masks) {
    // A bundle may have several channels on an axis. Each goes to the like one of the other.
    const auto choose = [&](Bundles list) {
        std::map<std::int32_t, Shape> places;
        for (std::int64_t i = 0; i < std::ssize(list); ++i) places[list[i]].push_back(i);
        Shape indices(list.size());
        for (const auto& [bundle, own] : places) {
            for (std::size_t i = 0; i < own.size(); ++i)
                indices[own[i]] = places.at(order.sources[bundle]).at(i);
        }
        return indices;
    };
    Mover mover(order.channels, choose, graph, masks);
    for (Node& node : graph.nodes) mover.move(node);
}

}  // namespace espalier
