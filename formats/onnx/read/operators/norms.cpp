// Reads the operators that normalise.
#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"

namespace espalier::onnx_format {
namespace {

float epsilon_of(const NodeReader& node) {
    return node.real("epsilon", 1e-5F);
}

void read_instance_norm(NodeReader& node) {
    node.add(InstanceNorm{epsilon_of(node)}, {node.input(0), node.weight(1), node.weight(2)});
}

void read_batch_norm(NodeReader& node) {
    if (node.flag("training_mode") || node.has_output(1)) {
        // Networks without norms standardise their weights so, as a batch of one.
        if (!node.is_constant(0) || node.rank(0) < 3 || node.shape(0).own()[0] != 1)
            throw Unsupported("in training mode");
        return read_instance_norm(node);
    }
    if (!node.flag("spatial", true)) throw Unsupported("with spatial 0");
    node.add(BatchNorm{epsilon_of(node), node.real("momentum", 0.9F)},
             {node.input(0), node.weight(1), node.weight(2), node.weight(3), node.weight(4)});
}

void read_layer_norm(NodeReader& node) {
    const LayerNorm norm{node.integer("axis", -1), epsilon_of(node)};
    std::vector<Feed> feeds{node.input(0), node.weight(1)};
    feeds.push_back(node.has_input(2) ? node.weight(2)
                                      : node.invent("shift", filled(feeds[1].value->shape, 0)));
    const Shape parameters = norm_axes(norm, node.shape(0).own()).parameters;
    for (const std::size_t i : {1, 2}) {
        Tensor& given = *feeds[i].value;
        while (given.shape.size() > parameters.size() && given.shape[0] == 1)
            given.shape.erase(given.shape.begin());
    }
    node.add(norm, std::move(feeds));
}

/// An instance norm of the groups, as PyTorch writes it. The channels are split beside the other
/// axes, so those may stay free. Before opset 21 there is one scale a group, and not one a channel.
void read_group_norm(NodeReader& node) {
    const std::int64_t groups = node.integer("num_groups", 0);
    Feed scale = node.weight(1);
    Feed bias = node.weight(2);
    const std::int64_t rank = node.rank(0);
    if (rank < 2 || groups < 1 || node.shape(0).own()[1] % groups != 0)
        throw InputError("{} groups do not divide the channels of its input", groups);
    Shape split(rank + 1, 0);
    Shape joined = split;
    joined[1] = node.shape(0).own()[1];
    joined[2] = 1;
    split[1] = groups;
    split[2] = joined[1] / groups;
    for (Tensor* given : {&*scale.value, &*bias.value}) {
        const std::int64_t count = std::ssize(given->values);
        if (count != groups && count != joined[1])
            throw InputError("it has {} scales or biases for {} channels", count, joined[1]);
        given->shape = {groups, count / groups};
        given->shape.resize(rank, 1);
    }
    Feed x = node.add_before("apart", Unsqueeze{{2}}, {node.input(0)});
    x = node.add_before("groups", Reshape{split}, {x});
    x = node.add_before(
        "norm", InstanceNorm{epsilon_of(node)},
        {x, node.invent("ones", filled({groups}, 1)), node.invent("zeros", filled({groups}, 0))});
    x = node.add_before("scaled", Binary{Binary::mul}, {x, scale});
    x = node.add_before("shifted", Binary{Binary::add}, {x, bias});
    node.add(Squeeze{{2}}, {node.add_before("channels", Reshape{joined}, {x})});
}

}  // namespace

std::vector<OperatorReader> norm_readers() {
    return {
        {"BatchNormalization",
         read_batch_norm,
         5,
         {"epsilon", "is_test", "momentum", "spatial", "training_mode"}},
        {"GroupNormalization", read_group_norm, 3, {"epsilon", "num_groups", "stash_type"}},
        {"InstanceNormalization", read_instance_norm, 3, {"epsilon"}},
        {"LayerNormalization", read_layer_norm, 3, {"axis", "epsilon", "stash_type"}},
    };
}

}  // namespace espalier::onnx_format
