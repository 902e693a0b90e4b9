#include "trainer/passes.h"

#include <algorithm>

#include "base/error.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "kernels_cl/layout.h"
#include "kernels_cl/train/conv.h"
#include "kernels_cl/train/layers.h"
#include "runtime/buffer_pool.h"

namespace espalier {
namespace {

/// A node in place: its shapes, and what the forward pass keeps for the backward one.
struct Site {
    Device& device;
    const Parameters& parameters;
    const Shapes& shapes;
    const Node& node;
    bool relu;
    Buffer x;
    Buffer y;
    /// A pool's trace, or a batch norm's statistics.
    Buffer kept;

    const Shape& input() const { return shapes.at(node.inputs[0]); }
    const Shape& output() const { return shapes.at(node.outputs[0]); }
    const Shape& weight_shape() const { return shapes.at(weight_name(node)); }
    Buffer value(std::size_t i) const {
        return i < node.inputs.size() ? parameters.value(node.inputs[i]) : Buffer{};
    }
    const Buffer& gradient(std::size_t i) const { return parameters.gradient(node.inputs[i]); }
    BatchNormBuffers batch_norm_buffers() const {
        return {value(1), value(2), value(3), value(4), kept};
    }

    Launch labelled(std::string_view pass, Launch launch) const {
        launch.name = fmt::format("{} {}", node.name, pass);
        return launch;
    }
};

struct Forward {
    Site& site;
    Device& device = site.device;

    Launch weighted(const ConvShape& shape) const {
        return conv_forward(device, shape, site.x, site.value(1), {site.value(2), site.relu},
                            site.y);
    }

    Launch pooled(const PoolShape& shape) const {
        site.kept = device.allocate(element_count(site.output()));
        return pool(device, shape, site.x, site.y, site.kept);
    }

    Launch operator()(const Conv& conv) const {
        return weighted(conv_shape(conv, site.input(), site.weight_shape()));
    }
    Launch operator()(const Linear&) const {
        return weighted(linear_shape(site.input(), site.weight_shape()));
    }

    Launch operator()(const BatchNorm& norm) const {
        const Rows channels = channel_rows(site.input());
        site.kept = device.allocate(2 * channels.count);
        return batch_norm(device, channels, norm, site.batch_norm_buffers(), site.relu, site.x,
                          site.y);
    }

    Launch operator()(const Relu&) const {
        return scale_shift(device, {1, element_count(site.input())}, site.x, {}, {}, true, site.y);
    }
    Launch operator()(const MaxPool& op) const { return pooled(pool_shape(op, site.input())); }
    Launch operator()(const AveragePool& op) const { return pooled(pool_shape(op, site.input())); }
    Launch operator()(const MedianPool& op) const { return pooled(pool_shape(op, site.input())); }
    Launch operator()(const GlobalAveragePool&) const {
        return global_average_pool(device, site.input(), site.x, site.y);
    }
    Launch operator()(const Flatten&) const {
        return reshape(device, site.input(), site.x, site.output(), site.y);
    }
    Launch operator()(const Identity&) const { return (*this)(Flatten{}); }
};

/// Appends a node's launches, and returns the gradient of its input. It may overwrite `dy`.
struct Backward {
    const Site& site;
    const Buffer& dy;
    /// False where no earlier node has anything to learn.
    bool needs_dx;
    BufferPool& pool;
    std::vector<Launch>& launches;
    Device& device = site.device;

    void add(std::string_view pass, Launch launch) const {
        launches.push_back(site.labelled(pass, std::move(launch)));
    }

    template <class Bind>
    Buffer into_new_buffer(Bind bind) const {
        Buffer dx = pool.take(element_count(site.input()));
        add("input gradient", bind(dx));
        pool.give_back(dy);
        return dx;
    }

    Buffer weighted(const ConvShape& shape) const {
        if (site.relu) (*this)(Relu{});
        if (site.node.inputs.size() > 2)
            add("bias gradient",
                row_sums(device, channel_rows(site.output()), dy, 1, site.gradient(2)));
        add("weight gradient", conv_weight_gradient(device, shape, site.x, dy, site.gradient(1)));
        if (!needs_dx) return {};
        return into_new_buffer([&](const Buffer& dx) {
            return conv_input_gradient(device, shape, dy, site.value(1), dx);
        });
    }

    Buffer pooled(const PoolShape& shape) const {
        return into_new_buffer([&](const Buffer& dx) {
            return pool_gradient(device, shape, site.x, site.y, site.kept, dy, dx);
        });
    }

    Buffer operator()(const Conv& conv) const {
        return weighted(conv_shape(conv, site.input(), site.weight_shape()));
    }
    Buffer operator()(const Linear&) const {
        return weighted(linear_shape(site.input(), site.weight_shape()));
    }

    Buffer operator()(const BatchNorm&) const {
        add("gradient",
            batch_norm_gradient(device, channel_rows(site.input()), site.batch_norm_buffers(),
                                site.relu, site.x, dy, site.gradient(1), site.gradient(2), dy));
        return dy;
    }

    Buffer operator()(const Relu&) const {
        add("ReLU gradient", relu_gradient(device, element_count(site.output()), site.y, dy, dy));
        return dy;
    }

    Buffer operator()(const MaxPool& op) const { return pooled(pool_shape(op, site.input())); }
    Buffer operator()(const AveragePool& op) const { return pooled(pool_shape(op, site.input())); }
    Buffer operator()(const MedianPool& op) const { return pooled(pool_shape(op, site.input())); }

    Buffer operator()(const GlobalAveragePool&) const {
        return into_new_buffer([&](const Buffer& dx) {
            return global_average_pool_gradient(device, site.input(), dy, dx);
        });
    }

    Buffer operator()(const Flatten&) const {
        return into_new_buffer(
            [&](const Buffer& dx) { return reshape(device, site.output(), dy, site.input(), dx); });
    }

    Buffer operator()(const Identity&) const { return (*this)(Flatten{}); }
};

}  // namespace

std::int64_t count_classes(const Graph& graph, const Shape& input) {
    if (graph.inputs.size() != 1 || graph.outputs.size() != 1) {
        throw InputError("a classifier has one input and one output, and this model has {} and {}",
                         graph.inputs.size(), graph.outputs.size());
    }
    const Shape output = infer_shapes(graph, {input}).at(graph.outputs[0]);
    if (output.size() < 2 || output[0] != input[0] || plane_size(output) != 1) {
        throw InputError(
            "the model's output is {} for a batch of {}, and a classifier's is batch x classes\n"
            "  end it with global_average_pool or a linear layer",
            format_shape(output), input[0]);
    }
    return output[1];
}

Passes bind_passes(Device& device, const Graph& graph, const Shape& input,
                   const Parameters& parameters) {
    const Rows classes{count_classes(graph, input), input[0]};
    const Shapes shapes = infer_shapes(graph, {input});
    Passes passes{device.allocate(element_count(input)), device.allocate(input[0]),
                  device.allocate(1)};

    // No operator joins two activations, so a graph with one output is a chain.
    std::vector<Site> sites;
    Buffer activation = passes.input;
    for (const FusedNode& fused : fuse_relu(graph)) {
        if (inputs_with(*fused.node, Role::activation).size() != 1)
            throw std::logic_error("the trainer walks only chains");
        Site site{device, parameters, shapes, *fused.node, fused.relu, activation};
        if (shares_buffer(site.node.op, site.input(), site.output())) continue;
        at_place(place_of(site.node), [&] {
            activation = site.y = device.allocate(element_count(site.output()));
            passes.launches.push_back(
                site.labelled("forward", std::visit(Forward{site}, site.node.op)));
        });
        sites.push_back(site);
    }

    BufferPool pool(device);
    Buffer gradient = pool.take(classes.count * classes.length);
    passes.launches.push_back(
        cross_entropy(device, classes, activation, passes.labels, gradient, passes.loss));

    const auto first_learner = std::ranges::find_if(
        sites, [](const Site& site) { return !inputs_with(site.node, Role::parameter).empty(); });
    for (auto site = sites.end(); site != first_learner;) {
        --site;
        gradient = at_place(place_of(site->node), [&] {
            return std::visit(
                Backward{*site, gradient, site != first_learner, pool, passes.launches},
                site->node.op);
        });
    }
    return passes;
}

}  // namespace espalier
