#include "runtime/byte_binder.h"

#include <bit>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/integers/phases.h"
#include "runtime/forward.h"
#include "runtime/integers/byte_moves.h"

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

/// Of a max pool or a median, over words.
PoolShape pool_of_words(const Node& node, const Shape& words) {
    if (const auto* pool = std::get_if<MaxPool>(&node.op)) return pool_shape(*pool, words);
    if (const auto* pool = std::get_if<MedianPool>(&node.op)) return pool_shape(*pool, words);
    PoolShape whole = pool_shape(GlobalMedianPool{}, words);
    if (node.is<GlobalMaxPool>() && words.size() == 4) {
        MaxPool pool{uniform_window(2, 1)};
        pool.window.kernel = {words[2], words[3]};
        whole.planes = pool_shape(pool, words).planes;
    }
    return whole;
}

/// For the kernels that only move floats.
Operand as_words(const Buffer& bytes, const Shape& shape) {
    return activation(bytes.as(bytes.size() / channels_a_word, Element::float32),
                      word_shape(shape));
}

Launch resample_words(const Call& call, const Operator& op, const ByteGrid& grid) {
    if (const auto* given = std::get_if<Pad>(&op)) {
        Pad pad = *given;
        pad.value = std::bit_cast<float>(word_of_bytes(grid.zero_point));
        return bind_forward(call, pad);
    }
    Resize resize = std::get<Resize>(op);
    if (!resize.sizes.empty()) resize.sizes = call.y.shape();
    return bind_forward(call, resize);
}

Launch pick_in_windows(Engine& engine, const ByteStep& step, const Shape& input, const Buffer& x,
                       const Buffer& y) {
    PoolShape shape = pool_of_words(*step.node, word_shape(input));
    const bool is_median = step.kind == ByteStep::median;
    const int padding = is_median ? step.grid.value().zero_point : 0;
    if (shape.unfolding) shape.unfolding->fill = std::bit_cast<float>(word_of_bytes(padding));
    return reading_unfolded(
        engine, shape.unfolding, as_words(x, input).buffer, [&](const Buffer& rows) {
            const Buffer bytes = rows.as(rows.bytes, Element::int8);
            return is_median ? engine.integers()->median_bytes(shape, padding, bytes, y)
                             : engine.integers()->max_pool_bytes(shape.planes, bytes, y);
        });
}

/// A term of another shape than the sum is first repeated to that shape.
Launch add_terms(Engine& engine, BufferPool& pool, const ByteStep& step, const Shapes& shapes,
                 std::vector<Buffer> terms, const Buffer& y) {
    const Shape& whole = shapes.at(step.tensor);
    std::vector<Launch> launches;
    std::vector<Lease> held;
    const auto room_for = [&](const Shape& shape) {
        const std::int64_t words = element_count(word_shape(shape));
        return held.emplace_back(pool.take(words))->as(channels_a_word * words, Element::int8);
    };
    for (std::size_t i = 0; i < terms.size(); ++i) {
        Shape shape = shapes.at(step.node->inputs[i]);
        if (shape.size() != whole.size() || shape[1] != whole[1]) {
            const Shape own = shape;
            shape.insert(shape.begin(), whole.size() - own.size(), 1);
            shape[1] = whole[1];
            const Buffer from = std::exchange(terms[i], room_for(shape));
            launches.push_back(
                engine.integers()->move_bytes({}, repeat_bytes(own, shape), from, terms[i]));
        }
        if (shape == whole) continue;
        const Operand words = as_words(std::exchange(terms[i], room_for(whole)), shape);
        launches.push_back(engine.copy({words.buffer, broadcast(words.view, word_shape(whole))},
                                       as_words(terms[i], whole)));
    }
    launches.push_back(engine.integers()->add_bytes(
        step.layer->inputs[0].zero_point, addition_of(*step.layer, 1, terms[1]), terms[0], y));
    return in_sequence(launches.back().name, launches);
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
            integers_.floats_because[node.name] = "OpenCL has integer kernels only for GPUs";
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
    if (!engine_.info().wide()) return engine_.integers()->integer_conv(conv, filter, inputs[0], y);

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
            return add_terms(engine_, pool, step, shapes, inputs, y);
        case ByteStep::average:
            return engine.average_bytes(
                plane_rows(word_shape(input)), step.layer->inputs[0].zero_point,
                level_factor(*step.layer, 0, plane_size(input)), rounding_of(*step.layer), x, y);
        case ByteStep::blend:
            return engine.blend_bytes(blend_of(*step.layer, input), x, y);
        case ByteStep::max_pool:
        case ByteStep::median:
            return pick_in_windows(engine_, step, input, x, y);
        case ByteStep::resample:
            return {"int8_copy",
                    resample_words({engine_, pool, {as_words(x, input)}, as_words(y, output)},
                                   step.node->op, step.grid.value())
                        .enqueue};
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
