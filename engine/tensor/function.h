// The graph's element-wise operators, as kernels take them.
#pragma once

#include "engine/tensor/function_shared.h"
#include "graph/operators/arithmetic.h"

namespace espalier {

struct Function : shared::Function {
    Function(const Unary& op);
    Function(const Binary& op);
    Function(Binary::Function function) : Function(Binary{function}) {}
    Function(shared::FunctionKind other, float value = 0) : shared::Function{other, value, 0} {}

    static Function copy() { return shared::COPY; }
    static Function scale(float factor) { return {shared::SCALE, factor}; }
    static Function constant(float value) { return {shared::CONSTANT, value}; }
    static Function silu() { return shared::SILU; }
    static Function equal() { return shared::EQUAL; }
    static Function multiply_add() { return shared::MULTIPLY_ADD; }
};

}  // namespace espalier
