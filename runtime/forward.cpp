#include "runtime/forward.h"

#include <utility>

namespace espalier {
namespace {

/// Binds steps that each read what the one before wrote. `bind` takes a step, its input and output.
template <class Step>
Launch chain(BufferPool& pool, const std::vector<Step>& steps, const auto& output_size, Buffer x,
             const Buffer& y, const auto& bind) {
    std::vector<Launch> parts;
    Lease held;
    for (const Step& step : steps) {
        const Lease next = &step == &steps.back() ? nullptr : pool.take(output_size(step));
        parts.push_back(bind(step, x, next ? *next : y));
        held = next;
        if (held) x = *held;
    }
    return in_sequence(parts[0].name, parts);
}

/// A reduction leaves its result as an activation of shape `kept`, whose order on the device may
/// not be that of the output without the unit axes.
Launch reduction(const Call& call, const Shape& kept, const BindTo& bind) {
    if (same_device_order(kept, call.y.shape())) return bind(call.y.buffer);
    const Lease reduced = call.pool.take(element_count(kept));
    const Launch launch = bind(*reduced);
    return in_sequence(
        launch.name, {launch, reshape(call.engine, kept, *reduced, call.y.shape(), call.y.buffer)});
}

Lines lines_of(const Operand& x, std::int64_t axis) {
    return lines_along(x.shape(), axis_index(axis, x.shape().size()));
}

}  // namespace

Launch blend_in_turn(Engine& engine, BufferPool& pool, const std::vector<Blend>& blends,
                     const Buffer& x, const Buffer& y) {
    return chain(pool, blends, std::mem_fn(&Blend::output_size), x, y,
                 [&](const Blend& step, const Buffer& from, const Buffer& to) {
                     return engine.blend(step, from, to);
                 });
}

Launch sum_down(Engine& engine, BufferPool& pool, const Operand& x, const Shape& kept, float factor,
                const Buffer& y) {
    return chain(pool, summing_passes(x.shape(), kept), std::mem_fn(&Lines::count), x.buffer, y,
                 [&](Lines lines, const Buffer& from, const Buffer& to) {
                     return engine.line_sums(lines, from, std::exchange(factor, 1), to);
                 });
}

float share_of_each(const Reduce& op, const Shape& input) {
    const std::int64_t count = element_count(input) / element_count(with_unit_axes(input, op.axes));
    return op.function == Reduce::mean ? 1 / static_cast<float>(count) : 1;
}

Launch multiply_matrices(Engine& engine, BufferPool& pool, const Operand& a, const Operand& b,
                         const Operand& y) {
    if (b.view.steps.back() == 1) return engine.multiply(a, b, y);
    const Lease copy = pool.take(element_count(b.shape()));
    const Operand in_rows{*copy, row_major(b.shape())};
    const Launch product = engine.multiply(a, in_rows, y);
    return in_sequence(product.name, {engine.copy(b, in_rows), product});
}

NormRows::NormRows(const Shape& input, const NormAxes& axes)
    : view(axes.first < 2 ? row_major(input) : device_order(input)),
      parameters(row_major(axes.parameters)) {
    rows.length = input[axes.first] * view.steps[axes.first];
    rows.count = element_count(input) / rows.length;
}

Launch normalize_samples(const Call& call, const NormRows& layout, float epsilon) {
    Engine& engine = call.engine;
    const Lease spare = layout.in_place() ? nullptr : call.pool.take(element_count(call.y.shape()));
    const Operand plain{spare ? *spare : call.y.buffer, layout.view};
    std::vector<Launch> parts;
    if (spare) parts.push_back(engine.copy(call.x(), plain));
    parts.push_back(
        engine.standardize(layout.rows, epsilon, spare ? *spare : call.x().buffer, plain.buffer));
    parts.push_back(engine.elementwise(Function::multiply_add(),
                                       {plain,
                                        {call.inputs[1].buffer, layout.parameters},
                                        {call.inputs[2].buffer, layout.parameters}},
                                       call.y));
    return in_sequence("standardize", std::move(parts));
}

Launch bind_forward(const Call& call, const Relu&) {
    return call.engine.scale_shift({1, element_count(call.y.shape())}, call.x().buffer, {}, {},
                                   true, call.y.buffer);
}

Launch bind_forward(const Call& call, const Softmax& op) {
    return call.engine.softmax(lines_of(call.x(), op.axis), op.log, call.x().buffer, call.y.buffer);
}

Launch bind_forward(const Call& call, const GlobalAveragePool&) {
    const Rows planes = plane_rows(call.x().shape());
    return call.engine.line_sums({planes.count, planes.length}, call.x().buffer,
                                 1 / static_cast<float>(planes.length), call.y.buffer);
}

Launch bind_forward(const Call& call, const GlobalMaxPool&) {
    const Rows planes = plane_rows(call.x().shape());
    return call.engine.line_maxima({planes.count, planes.length}, call.x().buffer, false,
                                   call.y.buffer, call.trace);
}

Launch bind_forward(const Call& call, const Reduce& op) {
    const Shape kept = with_unit_axes(call.x().shape(), op.axes);
    return reduction(call, kept, [&](const Buffer& y) {
        if (op.function != Reduce::max) {
            return sum_down(call.engine, call.pool, call.x(), kept,
                            share_of_each(op, call.x().shape()), y);
        }
        return chain(call.pool, summing_passes(call.x().shape(), kept), std::mem_fn(&Lines::count),
                     call.x().buffer, y, [&](Lines lines, const Buffer& from, const Buffer& to) {
                         return call.engine.line_maxima(lines, from, false, to, {});
                     });
    });
}

Launch bind_forward(const Call& call, const MatMul&) {
    return multiply_matrices(call.engine, call.pool, call.x(), call.inputs[1], call.y);
}

Launch bind_forward(const Call& call, const ArgMax& op) {
    return reduction(call, with_unit_axes(call.x().shape(), {op.axis}), [&](const Buffer& y) {
        return call.engine.line_maxima(lines_of(call.x(), op.axis), call.x().buffer, op.last, {},
                                       y);
    });
}

Launch bind_forward(const Call& call, const Concat& op) {
    const std::size_t axis = axis_index(op.axis, call.y.shape().size());
    std::vector<Launch> parts;
    std::int64_t first = 0;
    for (const Operand& input : call.inputs) {
        const std::int64_t count = input.shape()[axis];
        parts.push_back(
            call.engine.copy(input, {call.y.buffer, part_of(call.y.view, axis, first, count)}));
        first += count;
    }
    return in_sequence("copy", std::move(parts));
}

}  // namespace espalier
