#include "runtime/byte_binder.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/integers/phases.h"
#include "runtime/byte_launches.h"

namespace espalier {
namespace {

Rounding rounding_of(const IntegerLayer& layer) {
    return {layer.limits, layer.grid.value().zero_point};
}

Addition addition_of(const IntegerLayer& layer, std::size_t other_term, const Buffer& other) {
    return {level_factor(layer, 1 - other_term), other, layer.inputs[other_term].zero_point,
            level_factor(layer, other_term), rounding_of(layer)};
}

ConvShape shape_of(const Node& node, const Shapes& shapes) {
    return at_place(place_of(node), [&] {
        return conv_shape_of(node, shapes.at(node.inputs[0]), shapes.at(node.inputs[1]));
    });
}

ByteBlend blend_of(const IntegerLayer& layer, const Shape& input) {
    // Of the last three axes, counted from the end. One that it lacks stays as it is.
    const auto has = [&](std::size_t back) { return input.size() >= 2 + back; };
    const auto size = [&](std::size_t back) { return has(back) ? input[input.size() - back] : 1; };
    const auto taps = [&](std::size_t back) {
        return has(back) ? blend_taps(*layer.node, input.size() - back, input) : AxisTaps{{{0, 1}}};
    };
    return {plane_rows(word_shape(input)).count,
            size(3),
            size(2),
            size(1),
            taps(3),
            taps(2),
            taps(1),
            layer.inputs[0].zero_point,
            level_factor(layer, 0),
            rounding_of(layer)};
}

}  // namespace

ByteBinder::ByteBinder(Engine& engine, const Graph& graph, bool skip_zeros)
    : engine_(engine), graph_(graph), skip_zeros_(skip_zeros) {
    if (engine.integers() != nullptr) {
        integers_ = find_integer_layers(graph);
        return;
    }
    for (const Node& node : graph.nodes) {
        if (has_weights(node) && !graph.scales.empty())
            integers_.floats_because[node.name] =
                "OpenCL has integer kernels only for GPUs and DSPs";
    }
}

ByteSteps ByteBinder::plan(const Shapes& shapes) {
    return plan_byte_steps(graph_, shapes, integers_, [&](const IntegerLayer& layer) {
        return parts_of(layer, shapes)[0].conv.weights.is_filter();
    });
}

std::vector<ByteBinder::Part> ByteBinder::parts_of(const IntegerLayer& layer, const Shapes& shapes,
                                                   const std::optional<ConvSchedule>& schedule) {
    const Node& node = *layer.node;
    const ConvShape whole = shape_of(node, shapes);
    const auto levels = [&] { return levels_of(graph_, node, 1).value().values; };
    std::vector<Part> parts;
    for (StridePhase& phase : node.is<ConvTranspose>() ? stride_phases(whole, levels())
                                                       : std::vector<StridePhase>{{whole}}) {
        const ConvShape& shape = phase.shape;
        const Key key{&node,
                      {size_class(engine_.info(), shape), phase.top, phase.left,
                       schedule ? block_rows(schedule->kernel) : -1,
                       schedule && schedule->tile ? schedule->tile->rows : 0}};
        if (!weights_.contains(key)) {
            if (phase.weights.empty()) phase.weights = levels();
            weights_[key] = pack_integers(
                engine_, engine_.integers()->byte_products(), shape, phase.weights,
                rescaling_of(graph_, layer),
                {layer.inputs[0].zero_point, layer.grid.has_value(), skip_zeros_, schedule});
        }
        parts.push_back({{shape.planes, shape.groups * shape.outputs, weights_.at(key),
                          layer.inputs[0].zero_point,
                          layer.grid ? std::optional(rounding_of(layer)) : std::nullopt},
                         phase.top,
                         phase.left});
        parts.back().conv.schedule =
            schedule.value_or(ConvSchedule{weights_.at(key).choice.kernel});
    }
    return parts;
}

/// Each phase is made by itself, and then spread among the others.
Launch ByteBinder::bind_phases(const std::vector<Part>& parts, const Planes& whole, const Buffer& x,
                               const Buffer& y, BufferPool& pool) {
    const std::int64_t words = y.size() / channels_a_word;
    const std::int64_t plane = whole.y.input * whole.x.input;
    std::vector<Launch> launches;
    for (const auto& [conv, top, left] : parts) {
        const Shape shape{words / plane, conv.planes.y.output, conv.planes.x.output};
        const Lease made = pool.take(element_count(shape));
        launches.push_back(engine_.integers()->integer_conv(
            conv, {}, x, made->as(channels_a_word * element_count(shape), Element::int8)));
        const View spread{shape,
                          {plane, whole.y.stride * whole.x.input, whole.x.stride},
                          top * whole.x.input + left};
        launches.push_back(
            engine_.copy({*made, row_major(shape)}, {y.as(words, Element::float32), spread}));
    }
    return in_sequence(launches[0].name, launches);
}

Launch ByteBinder::bind_conv(const ByteStep& step, const Shapes& shapes,
                             const std::vector<Buffer>& inputs, const Buffer& y, BufferPool& pool,
                             LayerTime& time, const Scheduler& scheduler) {
    std::vector<Part> parts = parts_of(*step.layer, shapes);
    IntegerConv& conv = parts[0].conv;
    const ConvShape shape = shape_of(*step.node, shapes);
    const Tensor& weight = graph_.constants.at(weight_name(*step.node));
    time.zeros = real(count_zeros(weight)) / real(std::ssize(weight.values));
    time.macs = shape.macs();
    if (*time.zeros > 0) {
        time.dense_because = !skip_zeros_               ? "asked for"
                             : conv.weights.is_filter() ? "depthwise has no sparse kernel"
                                                        : conv.weights.choice.dense_because;
    }
    if (step.node->is<ConvTranspose>()) return bind_phases(parts, shape.planes, inputs[0], y, pool);

    if (step.addition != nullptr)
        conv.addition = addition_of(*step.addition, step.other_term, inputs[1]);
    conv.table = step.table;
    std::optional<IntegerConv> filter;
    if (step.filter != nullptr) {
        filter = parts_of(*step.filter, shapes)[0].conv;
        filter->table = step.filter_table;
        time.macs += shape_of(*step.filter->node, shapes).macs();
    }
    if (is_native(engine_.info()))
        return engine_.integers()->integer_conv(conv, filter, inputs[0], y);

    const ConvKernel usual = conv.schedule.kernel;
    std::vector kernels{usual};
    for (const std::int64_t rows : {0, 1, 4}) {
        if (skip_zeros_ && *time.zeros > 0 && rows != block_rows(usual))
            kernels.push_back(sparse_kernel(rows));
    }
    const auto bind_under = [&](const ConvSchedule& schedule) {
        IntegerConv chosen = conv;
        chosen.schedule = schedule;
        if (schedule.kernel != usual ||
            (schedule.tile && schedule.tile->rows != conv.weights.lists.form.rows))
            chosen.weights = parts_of(*step.layer, shapes, schedule)[0].conv.weights;
        return engine_.integers()->integer_conv(chosen, {}, inputs[0], y);
    };
    return scheduler({step.node->name, shapes.at(step.node->inputs[0]), conv.in_words(), kernels,
                      Routine::wide, y, bind_under});
}

Launch ByteBinder::bind(const ByteStep& step, const Shapes& shapes,
                        const std::vector<Buffer>& inputs, const Buffer& y, BufferPool& pool,
                        LayerTime& time, const Scheduler& scheduler) {
    IntegerEngine& engine = *engine_.integers();
    const Buffer& x = inputs[0];
    const Shape& input = shapes.at(step.node->inputs[0]);
    const Shape& output = shapes.at(step.tensor);
    switch (step.kind) {
        case ByteStep::encode:
            return engine.to_bytes(channel_rows(output), step.grid.value(), x, y);
        case ByteStep::decode:
            return engine.to_floats(channel_rows(output), integers_.grids.at(step.tensor), x, y);
        case ByteStep::conv:
            return bind_conv(step, shapes, inputs, y, pool, time, scheduler);
        case ByteStep::add:
            return add_terms(engine_, pool, step, shapes, addition_of(*step.layer, 1, inputs[1]), x,
                             y);
        case ByteStep::average:
            return engine.average_bytes(
                plane_rows(word_shape(input)), step.layer->inputs[0].zero_point,
                level_factor(*step.layer, 0, plane_size(input)), rounding_of(*step.layer), x, y);
        case ByteStep::blend:
            return engine.blend_bytes(blend_of(*step.layer, input), x, y);
        case ByteStep::max_pool:
        case ByteStep::median:
            return pick_in_windows(engine_, pool, step, input, x, y);
        case ByteStep::resample:
            return resample_bytes(engine_, pool, step, shapes, x, y);
        case ByteStep::copy:
            break;
    }
    std::vector<Launch> launches;
    launches.reserve(step.parts.size());
    for (const auto& [number, table, count, from, to, runs] : step.parts) {
        launches.push_back(runs.empty() ? engine.look_up(table, count, inputs[number], from, y, to)
                                        : engine.move_bytes(table, runs, inputs[number], y));
    }
    return in_sequence(launches.back().name, launches);
}

}  // namespace espalier
