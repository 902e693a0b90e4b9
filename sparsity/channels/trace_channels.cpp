// What each operator does with the channels that it is given.
#include <fmt/core.h>

#include <algorithm>

#include "graph/operators/axes.h"
#include "graph/shapes.h"
#include "graph/sharing.h"
#include "sparsity/channels/channels.h"

namespace espalier {
namespace {

/// Sets of channels, which can be joined and can be given a reason to stay.
class Bundles {
public:
    BundleList add(std::int64_t count) {
        BundleList list;
        while (std::ssize(list) < count) {
            list.push_back(static_cast<std::int32_t>(parents_.size()));
            parents_.push_back(list.back());
        }
        reasons_.resize(parents_.size());
        return list;
    }

    void join(std::int32_t one, std::int32_t other) {
        const auto [first, second] = std::minmax({root(one), root(other)});
        parents_[second] = first;
        if (reasons_[first].empty()) reasons_[first] = reasons_[second];
    }

    void keep(const BundleList& list, const std::string& reason) {
        for (const std::int32_t bundle : list) {
            if (reasons_[root(bundle)].empty()) reasons_[root(bundle)] = reason;
        }
    }

    /// Numbers the sets from 0, in the order in which they first appeared.
    ChannelMap finish(std::map<std::string, BundleList> lists) {
        ChannelMap map{std::move(lists)};
        BundleList numbers(parents_.size());
        for (std::int32_t i = 0; i < std::ssize(parents_); ++i) {
            if (root(i) != i) continue;
            numbers[i] = static_cast<std::int32_t>(map.kept_because.size());
            map.kept_because.push_back(reasons_[i]);
        }
        for (auto& entry : map.bundles_of) {
            for (std::int32_t& bundle : entry.second) bundle = numbers[root(bundle)];
        }
        return map;
    }

private:
    std::int32_t root(std::int32_t bundle) {
        while (parents_[bundle] != bundle) bundle = parents_[bundle] = parents_[parents_[bundle]];
        return bundle;
    }

    BundleList parents_;
    std::vector<std::string> reasons_;
};

BundleList fixed_channels(Bundles& bundles, const Shape& shape, const std::string& reason) {
    BundleList list(shape.size() > 1 ? shape[1] : 0, bundles.add(1)[0]);
    bundles.keep(list, reason);
    return list;
}

BundleList each_repeated(const BundleList& list, std::int64_t times) {
    BundleList repeated;
    for (const std::int32_t bundle : list) repeated.insert(repeated.end(), times, bundle);
    return repeated;
}

/// Gives the bundles of a node's output.
struct Trace {
    const Graph& graph;
    const Shapes& shapes;
    const std::map<std::string, BundleList>& lists;
    Bundles& bundles;
    const Node& node;
    const Shape& output = shapes.at(node.outputs[0]);
    const std::vector<std::string> activations = inputs_with(graph, node, Role::activation);
    const Shape& input = shapes.at(activations[0]);
    const BundleList& x = lists.at(activations[0]);

    /// For a node that its channels cannot be followed through.
    BundleList stop() const {
        const std::string layer = fmt::format("{} '{}'", type_name(node.op), node.name);
        for (const std::string& name : activations) bundles.keep(lists.at(name), "reach " + layer);
        return fixed_channels(bundles, output, "are joined to those of " + layer);
    }

    BundleList pass_if(bool channels_stay) const { return channels_stay ? x : stop(); }

    static bool all_spatial(const Shape& axes, std::size_t rank) {
        return std::ranges::all_of(axes,
                                   [&](std::int64_t axis) { return axis_index(axis, rank) > 1; });
    }

    void join_groups(const BundleList& list, std::int64_t groups) const {
        for (std::size_t i = 0; i < list.size(); ++i)
            bundles.join(list[i], list[i % (list.size() / groups)]);
    }

    BundleList weighted(std::int64_t groups) const {
        if (!has_learnt_weights(graph, node)) return stop();
        if (groups > 1 && groups == input[1]) return each_repeated(x, output[1] / groups);
        BundleList made = bundles.add(output[1]);
        join_groups(x, groups);
        join_groups(made, groups);
        return made;
    }

    /// For a node that works on like channels of all its inputs. One with a single channel is
    /// broadcast, and must keep it.
    BundleList join_inputs() const {
        const auto lines_up = [&](const std::string& name) {
            return shapes.at(name).size() == output.size();
        };
        const auto has_all = [&](const std::string& name) {
            return shapes.at(name)[1] == output[1];
        };
        if (!std::ranges::all_of(activations, lines_up) ||
            std::ranges::none_of(activations, has_all))
            return stop();
        const BundleList& all = lists.at(*std::ranges::find_if(activations, has_all));
        for (const std::string& name : activations) {
            const BundleList& list = lists.at(name);
            if (!has_all(name)) {
                bundles.keep(list, fmt::format("are broadcast by '{}'", node.name));
                continue;
            }
            for (std::size_t i = 0; i < list.size(); ++i) bundles.join(all[i], list[i]);
        }
        return all;
    }

    BundleList operator()(const OneOf<Conv, ConvTranspose> auto& op) const {
        return weighted(op.groups);
    }
    BundleList operator()(const Linear&) const { return weighted(1); }

    BundleList operator()(
        const OneOf<BatchNorm, MaxPool, AveragePool, MedianPool, GlobalAveragePool, GlobalMaxPool,
                    GlobalMedianPool, InstanceNorm, Relu, Dropout, Identity> auto&) const {
        return x;
    }

    BundleList operator()(const Unary& op) const { return pass_if(op.function != Unary::log); }

    /// A masked channel may be 0, and a zero weight does not cancel what dividing by that gives.
    BundleList operator()(const Binary& op) const {
        const bool has_pole =
            op.function == Binary::pow ||
            (op.function == Binary::div && !graph.constants.contains(node.inputs[1]));
        return has_pole ? stop() : join_inputs();
    }

    BundleList operator()(const OneOf<Softmax, LayerNorm> auto& op) const {
        return pass_if(all_spatial({op.axis}, input.size()));
    }

    BundleList operator()(const OneOf<Reduce, Squeeze> auto& op) const {
        return pass_if(!op.axes.empty() && all_spatial(op.axes, input.size()));
    }

    BundleList operator()(const Unsqueeze& op) const {
        return pass_if(all_spatial(op.axes, output.size()));
    }
    BundleList operator()(const OneOf<ArgMax, Reshape, DepthToSpace, MatMul> auto&) const {
        return stop();
    }
    BundleList operator()(const Gather& op) const { return pass_if(op.axis != 1); }
    BundleList operator()(const Expand& op) const { return pass_if(op.shape[1] == 1); }

    BundleList operator()(const SpaceToDepth&) const {
        BundleList all;
        while (std::ssize(all) < output[1]) all.insert(all.end(), x.begin(), x.end());
        return all;
    }

    BundleList operator()(const Flatten& op) const {
        const bool by_sample = op.axis == 1 || op.axis + std::ssize(input) == 1;
        return by_sample ? each_repeated(x, plane_size(input)) : stop();
    }

    BundleList operator()(const Transpose& op) const { return pass_if(op.order[1] == 1); }
    BundleList operator()(const Pad& op) const {
        return pass_if(op.begin[1] == 0 && op.end[1] == 0);
    }

    BundleList operator()(const Resize& op) const {
        return pass_if(op.scales.empty() ? output[1] == input[1] : op.scales[1] == 1);
    }

    BundleList operator()(const Slice& op) const {
        const Progression kept = place_slice(op, input)[1];
        if (kept.step != 1) return stop();
        return {x.begin() + kept.first, x.begin() + kept.first + kept.count};
    }

    BundleList operator()(const Concat& op) const {
        if (activations.size() != node.inputs.size()) return stop();
        if (axis_index(op.axis, output.size()) != 1) return join_inputs();
        BundleList all;
        for (const std::string& name : activations)
            all.insert(all.end(), lists.at(name).begin(), lists.at(name).end());
        return all;
    }
};

/// Layers that share a weight can lose only the same channels.
void tie_channels(const Node& node, const Node& owner, const Shapes& shapes,
                  const std::map<std::string, BundleList>& lists, Bundles& bundles) {
    for (const auto side : {&Node::inputs, &Node::outputs}) {
        const std::string& own = (node.*side)[0];
        const std::string& other = (owner.*side)[0];
        const BundleList& list = lists.at(own);
        if (list.size() == lists.at(other).size() &&
            shapes.at(own).size() == shapes.at(other).size()) {
            for (std::size_t i = 0; i < list.size(); ++i) bundles.join(list[i], lists.at(other)[i]);
            continue;
        }
        for (const std::string& tensor : {own, other})
            bundles.keep(lists.at(tensor), fmt::format("share weights with '{}'", owner.name));
    }
}

}  // namespace

ChannelMap trace_channels(const Graph& graph) {
    const Shapes shapes = infer_shapes(graph, workable_input_shapes(graph));
    Bundles bundles;
    std::map<std::string, BundleList> lists;
    for (const Input& input : graph.inputs) {
        lists[input.name] =
            fixed_channels(bundles, shapes.at(input.name),
                           fmt::format("are joined to those of input '{}'", input.name));
    }
    for (const Node& node : graph.nodes) {
        const Trace trace{graph, shapes, lists, bundles, node};
        const bool has_channels = trace.input.size() > 1 && trace.output.size() > 1;
        lists[node.outputs[0]] = has_channels ? std::visit(trace, node.op) : trace.stop();
        if (borrows_weight(graph, node))
            tie_channels(node, weight_owner(graph, node), shapes, lists, bundles);
    }
    for (const std::string& output : graph.outputs)
        bundles.keep(lists.at(output), fmt::format("reach output '{}'", output));
    return bundles.finish(std::move(lists));
}

}  // namespace espalier
