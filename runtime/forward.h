// The forward launch of each operator that runs the same way in inference and in training: all but
// the weighted layers and batch norm.
#pragma once

#include "engine/activations.h"
#include "engine/unfolding.h"
#include "runtime/buffer_pool.h"

namespace espalier {

/// A node's place on the device.
struct Call {
    Engine& engine;
    /// For what lives only within the launch.
    BufferPool& pool;
    std::vector<Operand> inputs;
    Operand y;
    /// Unless it is empty, it is the size of `y` and gets what a pool's backward pass needs.
    Buffer trace;

    const Operand& x() const { return inputs[0]; }
};

Launch bind_forward(const Call& call, const Relu& op);
Launch bind_forward(const Call& call, const Softmax& op);
Launch bind_forward(const Call& call, const GlobalAveragePool& op);
Launch bind_forward(const Call& call, const GlobalMaxPool& op);
Launch bind_forward(const Call& call, const Reduce& op);
Launch bind_forward(const Call& call, const MatMul& op);
Launch bind_forward(const Call& call, const ArgMax& op);
Launch bind_forward(const Call& call, const Concat& op);

/// Applies `blends` in turn.
Launch blend_in_turn(Engine& engine, BufferPool& pool, const std::vector<Blend>& blends,
                     const Buffer& x, const Buffer& y);

/// y = factor * the sum of the activation `x` over the axes on which `kept` has size 1.
Launch sum_down(Engine& engine, BufferPool& pool, const Operand& x, const Shape& kept, float factor,
                const Buffer& y);

/// What each input counts for in a mean or a sum.
float share_of_each(const Reduce& op, const Shape& input);

/// `Engine::multiply`, after a copy of `b` if its rows are not laid out for that.
Launch multiply_matrices(Engine& engine, BufferPool& pool, const Operand& a, const Operand& b,
                         const Operand& y);

/// A SampleNorm's input, as rows that each have their own statistics.
struct NormRows {
    NormRows(const Shape& input, const NormAxes& axes);

    /// Whether an activation is such rows as it lies, and need not be copied to `view`.
    bool in_place() const { return view.steps == device_order(view.shape).steps; }

    Rows rows;
    /// Where each element of the input is among them.
    View view;
    /// Of the scale and the bias.
    View parameters;
};

Launch normalize_samples(const Call& call, const NormRows& layout, float epsilon);

Launch bind_forward(const Call& call, const SampleNorm auto& op) {
    const Shape& input = call.x().shape();
    return normalize_samples(call, {input, norm_axes(op, input)}, op.epsilon);
}

Launch bind_forward(const Call& call, const OneOf<Unary, Binary> auto& op) {
    return call.engine.elementwise(op, call.inputs, call.y);
}

Launch bind_forward(const Call& call, const HasPoolShape auto& op) {
    return call.engine.pool(pool_shape(op, call.x().shape()), call.x().buffer, call.y.buffer,
                            call.trace);
}

template <class Op>
requires Reshaping<Op> || std::same_as<Op, Dropout> Launch bind_forward(const Call& call,
                                                                        const Op&) {
    return reshape(call.engine, call.x().shape(), call.x().buffer, call.y.shape(), call.y.buffer);
}

Launch bind_forward(const Call& call, const Viewing auto& op) {
    const Correspondence views = correspondence(op, call.x().shape(), call.y.shape());
    return call.engine.copy({call.x().buffer, views.input}, {call.y.buffer, views.output});
}

Launch bind_forward(const Call& call, const Resampling auto& op) {
    return blend_in_turn(call.engine, call.pool, blends_of(op, call.x().shape()), call.x().buffer,
                         call.y.buffer);
}

}  // namespace espalier
