#include "engine/tensor/function.h"

#include <stdexcept>

namespace espalier {
namespace {

shared::FunctionKind kind_of(Unary::Function function) {
    switch (function) {
        case Unary::leaky_relu:
            return shared::LEAKY_RELU;
        case Unary::clip:
            return shared::CLIP;
        case Unary::sigmoid:
            return shared::SIGMOID;
        case Unary::hard_sigmoid:
            return shared::HARD_SIGMOID;
        case Unary::hard_swish:
            return shared::HARD_SWISH;
        case Unary::tanh:
            return shared::TANH;
        case Unary::exp:
            return shared::EXP;
        case Unary::sqrt:
            return shared::SQRT;
        case Unary::quantize:
            return shared::QUANTIZE;
        case Unary::erf:
            return shared::ERF;
        case Unary::gelu:
            return shared::GELU;
        case Unary::softplus:
            return shared::SOFTPLUS;
        case Unary::mish:
            return shared::MISH;
        case Unary::elu:
            return shared::ELU;
        case Unary::log:
            return shared::LOG;
        case Unary::abs:
            return shared::ABS;
        case Unary::sin:
            return shared::SIN;
        case Unary::cos:
            return shared::COS;
    }
    throw std::logic_error("an unknown function");
}

shared::FunctionKind kind_of(Binary::Function function) {
    switch (function) {
        case Binary::add:
            return shared::ADD;
        case Binary::sub:
            return shared::SUB;
        case Binary::mul:
            return shared::MUL;
        case Binary::div:
            return shared::DIV;
        case Binary::min:
            return shared::MIN;
        case Binary::max:
            return shared::MAX;
        case Binary::pow:
            return shared::POW;
        case Binary::prelu:
            return shared::PRELU;
    }
    throw std::logic_error("an unknown function");
}

}  // namespace

Function::Function(const Unary& op) : shared::Function{kind_of(op.function), op.alpha, op.beta} {}

Function::Function(const Binary& op) : Function(kind_of(op.function)) {}

}  // namespace espalier
