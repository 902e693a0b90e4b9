// One kernel for all element-wise arithmetic, and for every copy between views.
#pragma once

#include "engine/tensor/view.h"
#include "graph/operators/arithmetic.h"

namespace espalier {

/// Mirrors Function in functions.cl.
struct Function {
    Function(const Unary& op) : kind(op.function), alpha(op.alpha), beta(op.beta) {}
    Function(const Binary& op) : kind(first_binary + op.function) {}
    Function(Binary::Function function) : Function(Binary{function}) {}

    static Function copy() { return {first_other, 0}; }
    static Function scale(float factor) { return {first_other + 1, factor}; }
    /// It takes no input.
    static Function constant(float value) { return {first_other + 2, value}; }

    /// x * sigmoid(x). It has no gradient kernel.
    static Function silu() { return {first_other + 3, 0}; }

    cl_int kind;
    float alpha = 0;
    float beta = 0;

private:
    static constexpr cl_int first_binary = Unary::types.words.size();
    static constexpr cl_int first_other = first_binary + Binary::types.words.size();

    Function(cl_int other, float value) : kind(other), alpha(value) {}
};

/// `inputs` are broadcast to the shape of `y`, which may be one of them.
Launch elementwise(Device& device, Function function, const std::vector<Operand>& inputs,
                   const Operand& y);

inline Launch copy(Device& device, const Operand& from, const Operand& to) {
    return elementwise(device, Function::copy(), {from}, to);
}

/// Binds a kernel that takes four buffers, a Walk (walk.cl) and then `extras`. The first operand is
/// written, and the others are broadcast to it; those left out are null.
Launch bind_walk(Device& device, const Program& program, const char* kernel,
                 std::vector<Operand> operands, const std::vector<Argument>& extras);

}  // namespace espalier
