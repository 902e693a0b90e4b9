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

Launch bind_forward(const Call& call, const ReduceMean& op) {
    const Shape kept = with_unit_axes(call.x().shape(), op.axes);
    const std::int64_t count = element_count(call.x().shape()) / element_count(kept);
    return reduction(call, kept, [&](const Buffer& y) {
        return sum_down(call.engine, call.pool, call.x(), kept, 1 / static_cast<float>(count), y);
    });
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
