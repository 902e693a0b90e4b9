#include "runtime/session.h"

#include <algorithm>

#include "base/error.h"
#include "graph/rewrite.h"
#include "graph/sharing.h"
#include "runtime/forward.h"
#include "runtime/steps.h"

namespace espalier {
namespace {

/// Enough for an image pyramid.
constexpr std::size_t most_plans = 24;

bool needs_no_launch(const Step& step, const Shapes& shapes) {
    return shares_buffer(step.node->op, shapes.at(step.node->inputs[0]), shapes.at(step.output));
}

struct Activations {
    std::vector<Life> lives;
    /// A tensor shares the life of the one that it is a mere reshape of.
    std::map<std::string, std::size_t> life_of;
};

Activations trace_lives(const Graph& graph, const Shapes& shapes, const std::vector<Step>& steps) {
    Activations traced;
    const auto create = [&](const std::string& tensor, std::int64_t first, std::int64_t last) {
        traced.life_of[tensor] = traced.lives.size();
        traced.lives.push_back({element_count(shapes.at(tensor)), first, last});
    };
    const auto read = [&](const std::string& tensor, std::int64_t time) {
        const auto found = traced.life_of.find(tensor);
        if (found == traced.life_of.end()) return;
        std::int64_t& last = traced.lives[found->second].last;
        last = std::max(last, time);
    };
    const std::int64_t end = std::ssize(steps);
    // Inputs stay whole, so that a run can be repeated.
    for (const Input& input : graph.inputs) create(input.name, 0, end);
    for (std::int64_t time = 0; time < end; ++time) {
        const Step& step = steps[time];
        if (needs_no_launch(step, shapes)) {
            traced.life_of[step.output] = traced.life_of.at(step.node->inputs[0]);
            continue;
        }
        for (const std::string& input : step.inputs) read(input, time);
        read(step.ending.residual, time);
        create(step.output, time, time);
    }
    for (const std::string& output : graph.outputs) read(output, end);
    return traced;
}

}  // namespace

/// The launch for one step, and what a profile says about it.
struct Session::Binder {
    Session& session;
    const Step& step;
    const Call& call;
    Buffer residual;
    LayerTime& layer;
    Device& device;
    /// Of the step's own node, which comes after any depthwise convolution.
    const Shape& input;

    Epilogue epilogue_of(const Ending& ending) const {
        return {{},
                ending.relu,
                ending.residual.empty() ? Buffer{} : residual,
                ending.activation,
                ending.slopes.empty() ? Buffer{} : session.constant_operand(ending.slopes).buffer};
    }

    LayerWeights& weights_of(const Node& node) const {
        return session.weights_.try_emplace(node.name, device, session.graph_, node).first->second;
    }

    Launch bind(LayerWeights& weights, ConvKernel kernel) const {
        Neighbours neighbours{.max_pool = step.max_pool};
        if (step.depthwise != nullptr) {
            neighbours.depthwise =
                weights_of(*step.depthwise)
                    .as_neighbour(call.x().shape(), epilogue_of(step.depthwise_ending));
        }
        return weights.bind(kernel, input, call.x().buffer, epilogue_of(step.ending), neighbours,
                            call.y);
    }

    ConvKernel measure(LayerWeights& weights, const StoredWeights& stored) const {
        std::map<ConvKernel, Launch> launches;
        for (const auto& [kernel, count] : stored) {
            if (kernel == ConvKernel::dense || count < stored.at(ConvKernel::dense))
                launches[kernel] = bind(weights, kernel);
        }
        const ConvKernel fastest = fastest_kernel(device, launches);
        weights.keep_only(fastest);
        return fastest;
    }

    KernelChoice choose(LayerWeights& weights) const {
        if (weights.zero_fraction() == 0) return {};
        if (!session.options_.skip_zeros) return {.dense_because = "asked for"};
        const StoredWeights stored = weights.candidates(input);
        if (stored.empty()) return {.dense_because = "depthwise has no sparse kernel"};
        TunedKernel work{tuning_name(device.info()), step.node->name, input};
        if (session.options_.tune) {
            work.kernel = measure(weights, stored);
            record_kernel(session.options_.tuning, work);
        }
        if (const auto tuned = find_kernel(session.tuning(), work);
            tuned && stored.contains(*tuned)) {
            layer.tuned = true;
            return {*tuned, *tuned == ConvKernel::dense ? "measured to be faster" : ""};
        }
        return choose_kernel(device, weights.product(input), stored);
    }

    Launch operator()(const OneOf<Conv, ConvTranspose, Linear> auto&) const {
        LayerWeights& weights = weights_of(*step.node);
        const KernelChoice choice = choose(weights);
        layer.zeros = weights.zero_fraction();
        layer.macs = weights.product(input).macs();
        layer.dense_because = choice.dense_because;
        if (step.depthwise != nullptr) {
            const LayerWeights& filters = weights_of(*step.depthwise);
            layer.macs += filters.product(call.x().shape()).macs();
            if (filters.zero_fraction() > 0) {
                layer.dense_because +=
                    fmt::format("{}{} is depthwise, which has no sparse kernel",
                                layer.dense_because.empty() ? "" : "; ", step.depthwise->name);
            }
        }
        return bind(weights, choice.kernel);
    }

    Launch operator()(const BatchNorm&) const {
        const ChannelScaling scaling = channel_scaling(session.graph_, *step.node);
        const auto upload = [&](const std::vector<double>& values) {
            return device.upload(std::vector<float>(values.begin(), values.end()));
        };
        return scale_shift(device, channel_rows(input), call.x().buffer, upload(scaling.scale),
                           upload(scaling.shift), step.ending.relu, call.y.buffer);
    }

    Launch operator()(const auto& op) const { return bind_forward(call, op); }
};

Session::Session(Device& device, Graph graph, SessionOptions options)
    : device_(device),
      graph_(std::move(graph)),
      options_(std::move(options)),

      arena_(device) {
    separate_constants(graph_);  // Each layer packs its own weights, so it may fold its own norm.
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
    const auto known = std::ranges::find(plans_, inputs, &Plan::input_shapes);
    if (known != plans_.end()) return plans_.splice(plans_.begin(), plans_, known);
    const Shapes shapes = infer_shapes(graph_, inputs);
    if (plans_.size() == most_plans) plans_.pop_back();
    try {
        plans_.push_front(make_plan(inputs, shapes));
    } catch (const InputError&) {
        // The other plans may hold the memory that this one lacks.
        if (plans_.empty()) throw;
        plans_.clear();
        plans_.push_front(make_plan(inputs, shapes));
    }
}

void Session::reserve(const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph_, inputs);
    arena_.place(trace_lives(graph_, shapes, plan_steps(device_, graph_, shapes)).lives,
                 [&] { plans_.clear(); });
}

Session::Plan Session::make_plan(const std::vector<Shape>& inputs, const Shapes& shapes) {
    const std::vector<Step> steps = plan_steps(device_, graph_, shapes);
    const Activations activations = trace_lives(graph_, shapes, steps);
    const std::vector<Buffer> buffers = arena_.place(activations.lives, [&] { plans_.clear(); });
    const auto operand = [&](const std::string& tensor) {
        return activation(buffers[activations.life_of.at(tensor)], shapes.at(tensor));
    };
    Plan plan{.input_shapes = inputs,
              .memory = {arena_.bytes(), most_live(activations.lives) * Device::element_bytes}};
    for (const Input& input : graph_.inputs) plan.inputs.push_back(operand(input.name));
    for (const std::string& output : graph_.outputs) plan.outputs.push_back(operand(output));

    BufferPool pool(device_);
    for (const Step& step : steps) {
        if (needs_no_launch(step, shapes)) continue;
        const Node& node = *step.node;
        at_place(place_of(node), [&] {
            Call call{device_, pool, {}, operand(step.output)};
            // A weighted layer or a batch norm takes its constants in a form of its own.
            const bool reworked = has_weights(node) || node.is<BatchNorm>();
            for (const std::string& name : step.inputs) {
                if (!graph_.constants.contains(name)) {
                    call.inputs.push_back(operand(name));
                } else if (!reworked) {
                    call.inputs.push_back(constant_operand(name));
                }
            }
            const std::string& added = step.ending.residual;
            const Buffer residual = added.empty() ? Buffer{} : operand(added).buffer;
            LayerTime& layer =
                plan.layers.emplace_back(LayerTime{.name = node.name, .fused = step.fused});
            plan.launches.push_back(std::visit(
                Binder{*this, step, call, residual, layer, device_, shapes.at(node.inputs[0])},
                node.op));
            layer.kernel = plan.launches.back().name;
            plan.results.emplace_back(step.output, call.y);
        });
    }
    return plan;
}

void Session::run(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) try {
    prepare(shapes_of(inputs));
    const Plan& plan = plans_.front();
    for (std::size_t i = 0; i < inputs.size(); ++i)
        write_activation(device_, plan.inputs[i].buffer, inputs[i], Device::Copying::queued);
    for (const Launch& launch : plan.launches) launch.enqueue();
    outputs.resize(plan.outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i)
        read_activation(device_, plan.outputs[i].buffer, plan.outputs[i].shape(), outputs[i]);
} catch (...) {
    device_.wait();  // It may still be reading the inputs.
    throw;
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) {
    std::vector<Tensor> outputs;
    run(inputs, outputs);
    return outputs;
}

std::vector<Tensor> Session::run_in_steps(const std::vector<Tensor>& inputs,
                                          const StepVisitor& visit) {
    prepare(shapes_of(inputs));
    const Plan& plan = plans_.front();
    for (std::size_t i = 0; i < inputs.size(); ++i)
        write_activation(device_, plan.inputs[i].buffer, inputs[i]);
    for (std::size_t i = 0; i < plan.launches.size(); ++i) {
        plan.launches[i].enqueue();
        const auto& [tensor, place] = plan.results[i];
        Tensor made = read_activation(device_, place.buffer, place.shape());
        visit(plan.layers[i].name, tensor, made);
        write_activation(device_, place.buffer, made);
    }
    std::vector<Tensor> outputs;
    outputs.reserve(plan.outputs.size());
    for (const Operand& output : plan.outputs)
        outputs.push_back(read_activation(device_, output.buffer, output.shape()));
    return outputs;
}

std::vector<LayerTime> Session::profile() {
    if (plans_.empty()) return {};
    const Plan& plan = plans_.front();
    const std::vector<Interval> intervals = device_.profile(plan.launches);
    std::vector<LayerTime> layers = plan.layers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        layers[i].ms = intervals[i].ms;
        layers[i].start_ms = intervals[i].start_ms;
    }
    return layers;
}

}  // namespace espalier
