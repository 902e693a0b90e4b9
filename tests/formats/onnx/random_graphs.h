// Seeded graphs: chains of the common layers, and any operators wired anyhow.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "graph/builder.h"
#include "graph/shapes.h"
#include "tests/support/networks.h"

namespace espalier {

inline Window random_window(std::size_t rank, Random& random, std::int64_t largest) {
    Window window;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t kernel = 1 + random.below(largest);
        window.kernel.push_back(kernel);
        window.stride.push_back(1 + random.below(3));
        window.dilation.push_back(1 + random.below(2));
        window.pad_begin.push_back(random.below(kernel));
        window.pad_end.push_back(random.below(kernel));
    }
    return window;
}

inline void add_random_layer(GraphBuilder& net, const std::string& name, Random& random) {
    const std::size_t rank = net.shape().size() - 2;
    Window window = random_window(rank, random, 3);
    if (random.below(4) == 0) {
        window.auto_pad = random.below(2) == 0 ? AutoPad::same_upper : AutoPad::same_lower;
        window.pad_begin = window.pad_end = Shape(rank, 0);
    }
    Window pool = window;
    pool.ceil_mode = random.below(2) == 0;
    switch (random.below(8)) {
        case 0:
            net.add(name, MaxPool{pool});
            break;
        case 1:
            net.add(name, AveragePool{pool, random.below(2) == 0});
            break;
        case 2:
            net.add(name,
                    MedianPool{random_window(rank, random, 7), static_cast<Border>(random.below(3)),
                               static_cast<Ties>(random.below(2))});
            break;
        case 3:
            net.batch_norm(name, {random.uniform(1e-6F, 1e-2F), random.uniform(0, 1)});
            break;
        case 4:
            net.add(name, random.below(2) == 0 ? Operator{Relu{}} : Operator{Identity{}});
            break;
        default:
            net.conv(name, 2 + 2 * random.below(12), {window, 1 + random.below(2)},
                     random.below(2) == 0);
    }
}

inline Graph random_network(std::uint64_t seed) {
    Random random(seed);
    Shape input{1, 6};
    for (std::int64_t axes = 1 + random.below(3); axes > 0; --axes) {
        input.push_back(9 + random.below(12));
    }
    GraphBuilder net(input, seed);
    net.add("first", Identity{});
    for (int layer = 0; layer < 5; ++layer) {
        try {
            add_random_layer(net, fmt::format("_{}", layer), random);
        } catch (const InputError&) {
            continue;  // The window is larger than what is left of the input.
        }
    }
    if (random.below(2) == 0) net.add("mean", GlobalAveragePool{});
    if (random.below(2) == 0) net.linear("linear", 1 + random.below(5), random.below(2) == 0);

    Graph graph = net.finish();
    randomize_batch_norm(graph, random);
    for (const Node& node : graph.nodes) {
        if (!has_weights(node)) continue;
        zero_at_random(graph.constants.at(weight_name(node)), random.uniform(0.3F, 1.1F), random);
    }
    if (random.below(2) == 0) graph.outputs.push_back(graph.nodes[0].outputs[0]);
    if (random.below(2) == 0) graph.metadata = {{"mean", "0.5, 0.25"}, {"empty", ""}};
    return graph;
}

/// Grows a graph of any operators, wired anyhow. Most tries do not fit, and are dropped.
class RandomGraph {
public:
    explicit RandomGraph(std::uint64_t seed) : random_(seed) {
        for (std::int64_t i = 0, count = 1 + random_.below(2); i < count; ++i) {
            Shape shape = list(1 + random_.below(4), 1, 6);
            shape[0] = 1 + random_.below(2);
            graph.inputs.push_back({fmt::format("_{}", i), shape});
            tensors_.emplace_back(graph.inputs.back().name, shape);
        }
        while (graph.nodes.size() < 12) {
            try {
                add_node();
            } catch (const InputError&) {
                continue;
            }
        }
        for (const Node& node : graph.nodes) {
            if (coin() || &node == &graph.nodes.back()) graph.outputs.push_back(node.outputs[0]);
        }
        random_.shuffle(graph.outputs);
    }

    Graph graph;

private:
    bool coin() { return random_.below(2) == 0; }
    float real() { return random_.uniform(0.1F, 0.9F); }

    Shape list(std::int64_t count, std::int64_t least, std::int64_t most) {
        Shape values(count);
        for (std::int64_t& value : values) value = least + random_.below(most - least + 1);
        return values;
    }

    template <class Enum>
    Enum one_of(std::int64_t count) {
        return static_cast<Enum>(random_.below(count));
    }

    Unary unary() {
        auto function = one_of<Unary::Function>(Unary::types.words.size());
        if (function == Unary::quantize) function = Unary::gelu;
        if (function == Unary::clip) return {function, coin() ? -INFINITY : -real(), real()};
        if (function == Unary::hard_sigmoid) return {function, real(), real()};
        return {function, function == Unary::leaky_relu || function == Unary::elu ? real() : 0};
    }

    Resize resize(std::int64_t rank) {
        Resize op{{},
                  {},
                  one_of<Resize::Mode>(2),
                  one_of<Resize::Coordinates>(4),
                  one_of<Resize::Rounding>(4)};
        if (coin()) op.sizes = list(rank, 0, 4);
        for (std::int64_t i = 0; op.sizes.empty() && i < rank; ++i)
            op.scales.push_back(coin() ? 1 : 2 * real());
        return op;
    }

    /// An operator for an input of shape `x`, and the shapes of its constants.
    std::pair<Operator, std::vector<Shape>> layer_for(const Shape& x) {
        const std::int64_t rank = std::ssize(x);
        if (rank == 0) return {Unsqueeze{{0}}, {}};
        const std::int64_t axis = random_.below(2 * rank) - rank;
        const std::int64_t channels = x[rank > 1 ? 1 : 0];
        const Window window = random_window(std::max<std::int64_t>(rank - 2, 1), random_, 2);
        const std::int64_t groups = coin() ? 1 : channels;
        Shape filters{2 * groups, channels / groups};
        for (const std::int64_t side : window.kernel) filters.push_back(side);
        Shape per_channel(std::max<std::int64_t>(rank - 1, 1), 1);
        per_channel[0] = channels;
        Shape order(rank);
        std::iota(order.begin(), order.end(), 0);
        random_.shuffle(order);
        Shape spatial = order;
        std::erase_if(spatial, [](std::int64_t i) { return i < 2; });

        const std::vector<std::pair<Operator, std::vector<Shape>>> choices{
            {Conv{window, groups}, {filters}},
            {ConvTranspose{window, groups, list(std::ssize(window.kernel), 0, 1)},
             {filters, {2 * groups}}},
            {Linear{}, {{3, channels}}},
            {AveragePool{window, coin()}, {}},
            {MedianPool{window}, {}},
            {GlobalMaxPool{}, {}},
            {GlobalMedianPool{one_of<Ties>(2)}, {}},
            {unary(), {}},
            {Binary{one_of<Binary::Function>(7)}, {}},
            {Binary{coin() ? Binary::add : one_of<Binary::Function>(8)}, {per_channel}},
            {Dropout{real()}, {}},
            {Softmax{axis, coin()}, {}},
            {Reduce{coin() ? spatial : Shape{axis}, coin(), one_of<Reduce::Function>(3)}, {}},
            {LayerNorm{-1, real()}, {{x.back()}, {x.back()}}},
            {InstanceNorm{real()}, {{channels}, {channels}}},
            {MatMul{}, {{1, x.back(), 2}}},
            {Gather{random_.below(rank), list(3, -1, 1)}, {}},
            {Expand{list(rank, 1, 2)}, {}},
            {SpaceToDepth{1 + random_.below(2)}, {}},
            {ArgMax{axis, coin(), coin()}, {}},
            {Identity{}, {}},
            {Flatten{axis}, {}},
            {Reshape{{coin() ? 0 : x[0], -1}}, {}},
            {Squeeze{{axis}}, {}},
            {Unsqueeze{{axis}}, {}},
            {Slice{{{axis, random_.below(4) - 2, coin() ? INT64_MAX - 1 : -9, coin() ? 2 : -1}}},
             {}},
            {DepthToSpace{1 + random_.below(2), coin()}, {}},
            {Concat{axis}, {x}},
            {Pad{list(rank, -1, 1), list(rank, 0, 1), one_of<Border>(3), coin() ? 0 : real()}, {}},
            {resize(rank), {}}};
        if (random_.below(8) == 0) return {Transpose{order}, {}};
        return choices[random_.below(std::ssize(choices))];
    }

    void add_node() {
        const auto any_tensor = [&] {
            return tensors_[coin() ? tensors_.size() - 1 : random_.below(std::ssize(tensors_))];
        };
        const auto first = any_tensor();
        const auto [op, constants] = layer_for(first.second);
        const std::string name = fmt::format("layer{}", graph.nodes.size());
        Node node{name, op, {first.first}, {fmt::format("_{}", tensors_.size())}};
        std::vector<Shape> shapes{first.second};
        if (node.is<Binary>() && constants.empty()) {
            const auto second = any_tensor();
            node.inputs.push_back(second.first);
            shapes.push_back(second.second);
        }
        shapes.insert(shapes.end(), constants.begin(), constants.end());
        tensors_.emplace_back(node.outputs[0], output_shape(op, shapes));
        for (const Shape& shape : constants) {
            node.inputs.push_back(fmt::format("{}.{}", name, node.inputs.size()));
            graph.constants[node.inputs.back()] = noise(shape, random_);
        }
        graph.nodes.push_back(node);
    }

    Random random_;
    std::vector<std::pair<std::string, Shape>> tensors_;
};

}  // namespace espalier
