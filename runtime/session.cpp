#include "runtime/session.h"

#include <algorithm>

#include "base/error.h"
#include "graph/reference/halves.h"
#include "graph/rewrite.h"
#include "graph/sharing.h"
#include "runtime/forward.h"

namespace espalier {
namespace {

/// Enough for an image pyramid.
constexpr std::size_t most_plans = 24;

Graph ready_to_run(Graph graph) {
    separate_constants(graph);  // Each layer packs its own weights, so it may fold its own norm.
    if (graph.scales.empty()) fold_batch_norm(graph);  // Bytes would not stay bytes.
    flush_denormal_weights(graph);
    return graph;
}

std::optional<ByteGrid> grid_of_input(const Graph& graph, const std::vector<Step>& steps) {
    if (graph.inputs.size() != 1 || steps.empty()) return {};
    const std::string& input = graph.inputs[0].name;
    const ByteStep* first = steps[0].bytes;
    const auto reads_input = [&](const Step& step) {
        return std::ranges::count(step.inputs, input) > 0 || step.ending.residual == input;
    };
    if (first == nullptr || first->kind != ByteStep::encode || first->inputs[0] != input ||
        std::ranges::count_if(steps, reads_input) > 1 || is_output(graph, input))
        return {};
    return first->grid;
}

}  // namespace

/// The launch for one step, and what a profile says about it.
struct Session::Binder {
    Session& session;
    const Step& step;
    const Call& call;
    Buffer residual;
    LayerTime& layer;
    Engine& engine;
    /// Of the step's own node, which comes after any depthwise convolution.
    const Shape& input;
    const Scheduler& scheduler;

    Epilogue epilogue_of(const Ending& ending) const {
        return {{},
                ending.relu,
                ending.residual.empty() ? Buffer{} : residual,
                ending.activation,
                ending.slopes.empty() ? Buffer{} : session.constant_operand(ending.slopes).buffer};
    }

    LayerWeights& weights_of(const Node& node) const {
        return session.weights_
            .try_emplace(node.name, engine, session.graph_, node, session.in_halves_)
            .first->second;
    }

    Launch bind(LayerWeights& weights, const ConvSchedule& schedule) const {
        Neighbours neighbours{.max_pool = step.max_pool};
        if (step.depthwise != nullptr) {
            neighbours.depthwise =
                weights_of(*step.depthwise)
                    .as_neighbour(call.x().shape(), epilogue_of(step.depthwise_ending));
        }
        return weights.bind(schedule, input, call.x().buffer, epilogue_of(step.ending), neighbours,
                            call.y);
    }

    /// It notes in `layer` how it chose.
    Launch bind_best(LayerWeights& weights) const {
        const bool has_zeros = weights.zero_fraction() > 0;
        const bool may_skip = has_zeros && session.options_.skip_zeros;
        const StoredWeights stored = may_skip ? weights.candidates(input) : StoredWeights{};
        KernelChoice choice;
        if (!stored.empty()) {
            choice = choose_kernel(engine.info(), weights.product(input), stored);
        } else if (has_zeros) {
            choice.dense_because = may_skip ? "depthwise has no sparse kernel" : "asked for";
        }
        layer.dense_because = choice.dense_because;
        std::vector kernels{choice.kernel};
        for (const auto& [kernel, count] : stored) {
            if (kernel != choice.kernel) kernels.push_back(kernel);
        }
        return scheduler({step.node->name, input, weights.product(input), kernels,
                          weights.tiled_routine(input), call.y.buffer,
                          [&](const ConvSchedule& schedule) { return bind(weights, schedule); }});
    }

    Launch operator()(const OneOf<Conv, ConvTranspose, Linear> auto&) const {
        LayerWeights& weights = weights_of(*step.node);
        Launch launch = bind_best(weights);
        layer.zeros = weights.zero_fraction();
        layer.macs = weights.product(input).macs();
        if (step.depthwise != nullptr) {
            const LayerWeights& filters = weights_of(*step.depthwise);
            layer.macs += filters.product(call.x().shape()).macs();
            if (filters.zero_fraction() > 0) {
                layer.dense_because +=
                    fmt::format("{}{} is depthwise, which has no sparse kernel",
                                layer.dense_because.empty() ? "" : "; ", step.depthwise->name);
            }
        }
        return launch;
    }

    Launch operator()(const BatchNorm&) const {
        const ChannelScaling scaling = channel_scaling(session.graph_, *step.node);
        const auto upload = [&](const std::vector<double>& values) {
            return engine.upload(std::vector<float>(values.begin(), values.end()));
        };
        return engine.scale_shift(channel_rows(input), call.x().buffer, upload(scaling.scale),
                                  upload(scaling.shift), step.ending.relu, call.y.buffer);
    }

    Launch operator()(const MatMul& op) const {
        layer.macs = element_count(call.y.shape()) * input.back();
        return bind_forward(call, op);
    }

    Launch operator()(const auto& op) const { return bind_forward(call, op); }
};

Session::Session(Engine& engine, Graph graph, SessionOptions options)
    : engine_(engine),
      graph_(ready_to_run(std::move(graph))),
      options_(std::move(options)),
      in_halves_(asks_for_halves(graph_) && engine.info().wide()),
      bytes_(engine, graph_, options_.skip_zeros),
      arena_(engine) {
    // Those were measured on the kernels of an earlier release.
    const bool is_dsp = engine.info().type == DeviceType::accelerator;
    if (engine.info().wide() || (is_dsp && !graph_.scales.empty()))
        std::erase_if(options_.tuning,
                      [](const TunedKernel& tuned) { return tuned.driver.empty(); });
}

Operand Session::constant_operand(const std::string& name) {
    const Tensor& constant = graph_.constants.at(name);
    Buffer& buffer = operands_[name];
    if (!buffer) buffer = engine_.upload(constant.values);
    return {buffer, row_major(constant.shape)};
}

void Session::prepare(const std::vector<Shape>& inputs) {
    holds_inputs_ = false;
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
    const ByteSteps bytes = bytes_.plan(shapes);
    arena_.place(
        activations_of(shapes, inference_steps(engine_.info(), graph_, shapes, bytes)).lives,
        [&] { plans_.clear(); });
}

void Session::choose_schedules(const std::vector<Tensor>& inputs, const Chooser& choose) {
    plans_.clear();
    const Choosing choosing{inputs, choose};
    make_plan(shapes_of(inputs), infer_shapes(graph_, shapes_of(inputs)), &choosing);
}

Activations Session::activations_of(const Shapes& shapes, const std::vector<Step>& steps) const {
    Activations activations = trace_lives(graph_, shapes, steps);
    if (in_halves_) store_as_halves(engine_.info(), graph_, shapes, steps, activations);
    return activations;
}

Launch Session::bind_tuned(const Tunable& layer, const Choosing* choosing, LayerTime& time) {
    const DeviceInfo& device = engine_.info();
    const bool has_kernels = layer.kernels.size() > 1;
    TunedKernel work{tuning_name(device), layer.layer, layer.input, {}, device.driver};
    if (choosing != nullptr && (has_kernels || (layer.routine && !is_native(device)))) {
        work.schedule = choosing->choose(layer);
        TunedKernel kept = work;
        if (is_native(device)) kept.driver.clear();
        record_kernel(options_.tuning, kept);
    }
    const std::optional<ConvSchedule> found = find_schedule(options_.tuning, work);
    if (!found || !can_run(device, *found) ||
        std::ranges::count(layer.kernels, found->kernel) == 0 ||
        (!has_kernels && (!layer.routine || (is_native(device) && !found->tile))))
        return layer.bind({layer.kernels[0]});
    if (has_kernels)
        time.dense_because = found->kernel == ConvKernel::dense ? "measured to be faster" : "";
    try {
        Launch launch = layer.bind(*found);
        time.tuned = true;
        return launch;
    } catch (const InputError&) {
        if (!found->tile) throw;
        return layer.bind({found->kernel});  // The tile needs more local memory than there is.
    }
}

Session::Plan Session::make_plan(const std::vector<Shape>& inputs, const Shapes& shapes,
                                 const Choosing* choosing) {
    const ByteSteps bytes = bytes_.plan(shapes);
    const std::vector<Step> steps = inference_steps(engine_.info(), graph_, shapes, bytes);
    const Activations activations = activations_of(shapes, steps);
    const std::vector<Buffer> buffers = arena_.place(activations.lives, [&] { plans_.clear(); });
    const auto operand = [&](const std::string& tensor) {
        return activation(buffers[activations.life_of.at(tensor)], shapes.at(tensor));
    };
    Plan plan{.input_shapes = inputs, .memory = {arena_.bytes(), most_live(activations.lives)}};
    plan.input_grid = grid_of_input(graph_, steps);
    for (const Input& input : graph_.inputs) plan.inputs.push_back(operand(input.name));
    for (const std::string& output : graph_.outputs) plan.outputs.push_back(operand(output));

    for (std::size_t i = 0; choosing != nullptr && i < inputs.size(); ++i)
        write_activation(engine_, plan.inputs[i].buffer, choosing->inputs[i]);

    BufferPool pool(engine_);
    const Scheduler scheduler = [&](const Tunable& layer) {
        return bind_tuned(layer, choosing, plan.layers.back());
    };
    const auto bind_floats = [&](const Step& step, LayerTime& layer) {
        const Node& node = *step.node;
        Call call{engine_, pool, {}, operand(step.output)};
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
        if (bytes.floats_because.contains(node.name))
            layer.floats_because = bytes.floats_because.at(node.name);
        plan.results.push_back({step.output, call.y});
        return std::visit(Binder{*this, step, call, residual, layer, engine_,
                                 shapes.at(node.inputs[0]), scheduler},
                          node.op);
    };
    const auto bind_bytes = [&](const ByteStep& step, LayerTime& layer) {
        std::vector<Buffer> read;
        read.reserve(step.inputs.size());
        for (const std::string& name : step.inputs)
            read.push_back(buffers[activations.life_of.at(name)]);
        const Buffer& y = buffers[activations.life_of.at(step.output)];
        plan.results.push_back({step.tensor, activation(y, shapes.at(step.tensor)), step.grid,
                                step.kind != ByteStep::encode});
        return bytes_.bind(step, shapes, read, y, pool, layer, scheduler);
    };
    for (const Step& step : steps) {
        if (needs_no_launch(step, shapes)) continue;
        for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
            if (activations.life_of.at(graph_.outputs[i]) == activations.life_of.at(step.output))
                plan.output_of_launch.emplace(plan.launches.size(), i);
        }
        LayerTime& layer =
            plan.layers.emplace_back(LayerTime{.name = step.node->name, .fused = step.fused});
        plan.launches.push_back(at_place(place_of(*step.node), [&] {
            return step.bytes != nullptr ? bind_bytes(*step.bytes, layer)
                                         : bind_floats(step, layer);
        }));
        plan.exact = plan.exact && bytes_.is_used() &&
                     (step.bytes != nullptr || keeps_values(*step.node) || rounds(*step.node));
        layer.kernel = plan.launches.back().name;
        if (in_halves_ &&
            (layer.zeros || plan.results.back().place.buffer.element == Element::float16))
            layer.kernel += "_half";
        if (choosing == nullptr) continue;
        plan.launches.back().enqueue();
        engine_.wait();
        weights_.clear();  // They hold every form that was tried.
        bytes_.forget_weights();
    }
    return plan;
}

void Session::run(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) try {
    if (plans_.empty() ||
        !std::ranges::equal(inputs, plans_.front().input_shapes, {}, &Tensor::shape))
        prepare(shapes_of(inputs));
    const Plan& plan = plans_.front();
    const bool may_lend = holds_inputs_ && &inputs != &outputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!may_lend || !lend(plan.inputs[i], inputs[i]))
            write_activation(engine_, plan.inputs[i].buffer, inputs[i], spare_,
                             Engine::Copying::queued);
    }
    finish(0, outputs, may_lend);
    holds_inputs_ = true;
} catch (...) {
    engine_.wait();  // It may still be reading the inputs.
    engine_.give_back();
    throw;
}

std::vector<Operand> Session::enqueue(const std::vector<Operand>& inputs) {
    std::vector<Shape> shapes(inputs.size());
    std::ranges::transform(inputs, shapes.begin(), &Operand::shape);
    prepare(shapes);
    const Plan& plan = plans_.front();
    for (std::size_t i = 0; i < inputs.size(); ++i)
        engine_.copy(inputs[i], plan.inputs[i]).enqueue();
    for (const Launch& launch : plan.launches) launch.enqueue();
    return plan.outputs;
}

void Session::run_bytes(const std::vector<std::int8_t>& input, std::vector<Tensor>& outputs) {
    engine_.write(plans_.front().results[0].place.buffer, input);
    finish(1, outputs, false);
}

bool Session::lend(const Operand& place, const Tensor& tensor) {
    return lies_in_graph_order(place.shape()) && std::ssize(tensor.values) == place.buffer.size() &&
           engine_.borrow(place.buffer, tensor.values.data());
}

void Session::finish(std::size_t first, std::vector<Tensor>& outputs, bool may_lend) {
    const Plan& plan = plans_.front();
    outputs.resize(plan.outputs.size());
    for (std::size_t i = first; i < plan.launches.size(); ++i) {
        // Until now, other tensors may have had the output's place.
        const auto output = plan.output_of_launch.find(i);
        if (may_lend && output != plan.output_of_launch.end())
            lend(plan.outputs[output->second], outputs[output->second]);
        plan.launches[i].enqueue();
    }
    for (std::size_t i = 0; i < outputs.size(); ++i)
        read_activation(engine_, plan.outputs[i].buffer, plan.outputs[i].shape(), outputs[i],
                        spare_);
    engine_.give_back();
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
        write_activation(engine_, plan.inputs[i].buffer, inputs[i]);
    for (std::size_t i = 0; i < plan.launches.size(); ++i) {
        plan.launches[i].enqueue();
        const auto& [tensor, place, grid, exact] = plan.results[i];
        Tensor made = grid ? read_bytes(engine_, place.buffer, place.shape(), *grid)
                           : read_activation(engine_, place.buffer, place.shape());
        visit(plan.layers[i].name, tensor, exact, made);
        if (grid) {
            write_bytes(engine_, place.buffer, made, *grid);
        } else {
            write_activation(engine_, place.buffer, made);
        }
    }
    std::vector<Tensor> outputs;
    outputs.reserve(plan.outputs.size());
    for (const Operand& output : plan.outputs)
        outputs.push_back(read_activation(engine_, output.buffer, output.shape()));
    return outputs;
}

std::vector<LayerTime> Session::profile() {
    if (plans_.empty()) return {};
    const Plan& plan = plans_.front();
    const std::vector<Interval> intervals = engine_.profile(plan.launches);
    std::vector<LayerTime> layers = plan.layers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        layers[i].ms = intervals[i].ms;
        layers[i].start_ms = intervals[i].start_ms;
    }
    return layers;
}

}  // namespace espalier
