#include "runtime/session.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "kernels_cl/columns.h"
#include "runtime/forward.h"

namespace espalier {
namespace {

/// A transposed convolution's weight as that of its `column_product`: [output, tap][input].
std::vector<float> column_weights(const Tensor& weight) {
    const std::int64_t inputs = weight.shape[1];
    const std::int64_t taps = plane_size(weight.shape);
    std::vector<float> values(weight.values.size());
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
        values[(i / (inputs * taps) * taps + i % taps) * inputs + i / taps % inputs] =
            weight.values[i];
    return values;
}

}  // namespace

/// The launch for one node.
struct Session::Binder {
    Session& session;
    const FusedNode& fused;
    const Call& call;
    Device& device = call.device;
    const Shape& input = call.x().shape();

    const Tensor& weight() const { return session.graph_.constants.at(weight_name(*fused.node)); }

    Epilogue epilogue() const {
        Buffer& bias = session.constants_[fused.node->name].bias;
        if (!bias.memory) bias = device.upload(bias_or_zeros(session.graph_, *fused.node).values);
        return {bias, fused.relu};
    }

    Launch weighted(const ConvShape& shape, const std::vector<float>& values, const Epilogue& last,
                    const Buffer& y) const {
        const Buffer& x = call.x().buffer;
        Constants& constants = session.constants_[fused.node->name];
        if (constants.stored.empty()) constants.stored = count_stored_weights(shape, values);
        const ConvKernel kernel =
            choose_kernel(constants.stored, device.info().shape,
                          divide_up(shape.planes.output_pixels(), device.lanes()));
        if (kernel == ConvKernel::dense || !session.options_.skip_zeros) {
            if (!constants.dense.memory) constants.dense = device.upload(values);
            return conv_dense(device, shape, x, constants.dense, last, y);
        }
        if (!constants.sparse.contains(kernel)) {
            constants.sparse[kernel] =
                upload_sparse(device, shape, values, static_cast<std::int64_t>(kernel));
        }
        return conv_sparse(device, shape, x, constants.sparse.at(kernel), last, y);
    }

    Launch operator()(const Conv& conv) const {
        return weighted(conv_shape(conv, input, weight().shape), weight().values, epilogue(),
                        call.y.buffer);
    }

    Launch operator()(const Linear&) const {
        return weighted(linear_shape(input, weight().shape), weight().values, epilogue(),
                        call.y.buffer);
    }

    Launch operator()(const ConvTranspose& conv) const {
        const ConvShape shape = conv_shape(conv, input, weight().shape);
        const Launch sums =
            writing_unfolded(device, shape.unfolding, call.y.buffer, [&](const Buffer& y) {
                const Buffer columns = room_for_columns(device, shape, y);
                const Launch product =
                    weighted(column_product(shape), column_weights(weight()), {}, columns);
                return in_sequence(product.name,
                                   {product, from_columns(device, shape, columns, y)});
            });
        return in_sequence(sums.name, {sums, apply_epilogue(device, channel_rows(call.y.shape()),
                                                            epilogue(), call.y.buffer)});
    }

    Launch operator()(const BatchNorm&) const {
        const ChannelScaling scaling = channel_scaling(session.graph_, *fused.node);
        const auto upload = [&](const std::vector<double>& values) {
            return device.upload(std::vector<float>(values.begin(), values.end()));
        };
        return scale_shift(device, channel_rows(input), call.x().buffer, upload(scaling.scale),
                           upload(scaling.shift), fused.relu, call.y.buffer);
    }

    Launch operator()(const auto& op) const { return bind_forward(call, op); }
};

Session::Session(Device& device, Graph graph, SessionOptions options)
    : device_(device), graph_(std::move(graph)), options_(options) {
    fold_batch_norm(graph_);
    flush_denormal_weights(graph_);
}

Operand Session::constant_operand(const std::string& name) {
    const Tensor& constant = graph_.constants.at(name);
    Buffer& buffer = operands_[name];
    if (!buffer.memory) buffer = device_.upload(constant.values);
    return {buffer, row_major(constant.shape)};
}

void Session::prepare(const std::vector<Shape>& inputs) {
    if (!plan_.inputs.empty() && inputs == plan_.input_shapes) return;
    const Shapes shapes = infer_shapes(graph_, inputs);
    plan_ = {};

    Plan plan{.input_shapes = inputs};
    BufferPool pool(device_);
    std::map<std::string, Lease> live;
    std::map<std::string, int> readings = count_readings(graph_);
    for (const Input& input : graph_.inputs) {
        live[input.name] = pool.take(element_count(shapes.at(input.name)));
        plan.inputs.push_back(*live[input.name]);
        ++readings[input.name];  // Inputs stay whole, so that a run can be repeated.
    }
    for (const FusedNode& fused : fuse_relu(graph_)) {
        const Node& node = *fused.node;
        const Shape& output = shapes.at(fused.output);
        if (shares_buffer(node.op, shapes.at(node.inputs[0]), output)) {
            live[fused.output] = live.at(node.inputs[0]);
        } else {
            at_place(place_of(node), [&] {
                live[fused.output] = pool.take(element_count(output));
                Call call{device_, pool, {}, activation(*live[fused.output], output)};
                // A weighted layer or a batch norm takes its constants in a form of its own.
                const bool reworked = has_weights(node) || node.is<BatchNorm>();
                for (const std::string& name : node.inputs) {
                    if (live.contains(name)) {
                        call.inputs.push_back(activation(*live[name], shapes.at(name)));
                    } else if (!reworked) {
                        call.inputs.push_back(constant_operand(name));
                    }
                }
                plan.launches.push_back(std::visit(Binder{*this, fused, call}, node.op));
            });
            plan.layers.push_back(node.name);
        }
        for (const std::string& name : node.inputs) {
            if (--readings[name] == 0) live.erase(name);
        }
    }
    for (const std::string& output : graph_.outputs) {
        plan.outputs.push_back(*live.at(output));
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
