#include "runtime/session.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "kernels_cl/layout.h"
#include "kernels_cl/pointwise.h"
#include "kernels_cl/pool.h"
#include "runtime/buffer_pool.h"

namespace espalier {
namespace {

/// Gives each tensor a buffer, and takes it back after the last node that reads it.
class Activations {
public:
    Activations(Device& device, const Graph& graph, const std::vector<FusedNode>& nodes)
        : pool_(device) {
        for (const FusedNode& fused : nodes) {
            for (const std::string& tensor : inputs_with(*fused.node, Role::activation))
                ++readers_[tensor];
        }
        // Inputs stay whole so that a run can be repeated, and outputs so that they can be read.
        for (const Input& input : graph.inputs) ++readers_[input.name];
        for (const std::string& output : graph.outputs) ++readers_[output];
    }

    const Buffer& at(const std::string& tensor) const { return buffers_.at(tensor); }

    const Buffer& create(const std::string& tensor, const Shape& shape) {
        return share(tensor, pool_.take(element_count(shape)));
    }

    const Buffer& share(const std::string& tensor, const Buffer& buffer) {
        pending_[buffer.memory.get()] += readers_[tensor];
        return buffers_[tensor] = buffer;
    }

    void finish_reading(const Node& node) {
        for (const std::string& tensor : inputs_with(node, Role::activation)) {
            if (--pending_[at(tensor).memory.get()] == 0) pool_.give_back(at(tensor));
        }
    }

private:
    BufferPool pool_;
    std::map<std::string, int> readers_;
    std::map<std::string, Buffer> buffers_;
    std::map<cl_mem, int> pending_;
};

}  // namespace

/// The launch for one node.
struct Session::Binder {
    Session& session;
    Device& device;
    const FusedNode& fused;
    const Shape& input;
    const Shape& output;
    const Buffer& x;
    const Buffer& y;

    const Tensor& weight() const { return session.graph_.constants.at(weight_name(*fused.node)); }

    Launch weighted(const ConvShape& shape) const {
        Constants& constants = session.constants_[fused.node->name];
        const std::vector<float>& values = weight().values;
        if (!constants.bias.memory) {
            constants.stored = count_stored_weights(shape, values);
            constants.bias = device.upload(bias_or_zeros(session.graph_, *fused.node).values);
        }
        const Epilogue epilogue{constants.bias, fused.relu};
        const ConvKernel kernel =
            choose_kernel(constants.stored, device.info().shape,
                          divide_up(shape.planes.output_pixels(), device.lanes()));
        if (kernel == ConvKernel::dense || !session.options_.skip_zeros) {
            if (!constants.dense.memory) constants.dense = device.upload(values);
            return conv_dense(device, shape, x, constants.dense, epilogue, y);
        }
        if (!constants.sparse.contains(kernel)) {
            constants.sparse[kernel] =
                upload_sparse(device, shape, values, static_cast<std::int64_t>(kernel));
        }
        return conv_sparse(device, shape, x, constants.sparse.at(kernel), epilogue, y);
    }

    Launch operator()(const Conv& conv) const {
        return weighted(conv_shape(conv, input, weight().shape));
    }
    Launch operator()(const Linear&) const { return weighted(linear_shape(input, weight().shape)); }

    Launch operator()(const BatchNorm&) const {
        const ChannelScaling scaling = channel_scaling(session.graph_, *fused.node);
        const auto upload = [&](const std::vector<double>& values) {
            return device.upload(std::vector<float>(values.begin(), values.end()));
        };
        return scale_shift(device, channel_rows(input), x, upload(scaling.scale),
                           upload(scaling.shift), fused.relu, y);
    }

    Launch operator()(const Relu&) const {
        return scale_shift(device, {1, element_count(input)}, x, {}, {}, true, y);
    }
    Launch operator()(const MaxPool& op) const { return pool(device, pool_shape(op, input), x, y); }
    Launch operator()(const AveragePool& op) const {
        return pool(device, pool_shape(op, input), x, y);
    }
    Launch operator()(const MedianPool& op) const {
        return pool(device, pool_shape(op, input), x, y);
    }
    Launch operator()(const GlobalAveragePool&) const {
        return global_average_pool(device, input, x, y);
    }
    Launch operator()(const Flatten&) const { return reshape(device, input, x, output, y); }
    Launch operator()(const Identity&) const { return reshape(device, input, x, output, y); }
};

Session::Session(Device& device, Graph graph, SessionOptions options)
    : device_(device), graph_(std::move(graph)), options_(options) {
    fold_batch_norm(graph_);
    flush_denormal_weights(graph_);
}

void Session::prepare(const std::vector<Shape>& inputs) {
    if (!plan_.inputs.empty() && inputs == plan_.input_shapes) return;
    const Shapes shapes = infer_shapes(graph_, inputs);
    plan_ = {};

    Plan plan{.input_shapes = inputs};
    const std::vector<FusedNode> nodes = fuse_relu(graph_);
    Activations activations(device_, graph_, nodes);
    for (const Input& input : graph_.inputs)
        plan.inputs.push_back(activations.create(input.name, shapes.at(input.name)));
    for (const FusedNode& fused : nodes) {
        const Node& node = *fused.node;
        const Shape& input = shapes.at(node.inputs[0]);
        const Shape& output = shapes.at(fused.output);
        const Buffer& x = activations.at(node.inputs[0]);
        if (shares_buffer(node.op, input, output)) {
            activations.share(fused.output, x);
        } else {
            at_place(place_of(node), [&] {
                const Buffer& y = activations.create(fused.output, output);
                plan.launches.push_back(
                    std::visit(Binder{*this, device_, fused, input, output, x, y}, node.op));
            });
            plan.layers.push_back(node.name);
        }
        activations.finish_reading(node);
    }
    for (const std::string& output : graph_.outputs) {
        plan.outputs.push_back(activations.at(output));
        plan.output_shapes.push_back(shapes.at(output));
    }
    plan_ = std::move(plan);
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) {
    prepare(shapes_of(inputs));
    for (std::size_t i = 0; i < inputs.size(); ++i)
        write_activation(device_, plan_.inputs[i], inputs[i]);
    for (const Launch& launch : plan_.launches) launch.enqueue();
    std::vector<Tensor> outputs;
    for (std::size_t i = 0; i < plan_.outputs.size(); ++i) {
        outputs.push_back(read_activation(device_, plan_.outputs[i], plan_.output_shapes[i]));
    }
    return outputs;
}

std::vector<LayerTime> Session::profile() {
    const std::vector<double> milliseconds = device_.profile(plan_.launches);
    std::vector<LayerTime> layers;
    for (std::size_t i = 0; i < milliseconds.size(); ++i)
        layers.push_back({plan_.layers[i], plan_.launches[i].name, milliseconds[i]});
    return layers;
}

}  // namespace espalier
