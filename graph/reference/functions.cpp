#include "graph/reference/functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace espalier {

double apply(const Unary& op, double x) {
    const auto clamp = [](double value, double low, double high) {
        return std::min(std::max(value, low), high);
    };
    switch (op.function) {
        case Unary::leaky_relu:
            return x < 0 ? op.alpha * x : x;
        case Unary::clip:
            return clamp(x, op.alpha, op.beta);
        case Unary::sigmoid:
            return 1 / (1 + std::exp(-x));
        case Unary::hard_sigmoid:
            return clamp(op.alpha * x + op.beta, 0, 1);
        case Unary::hard_swish:
            return x * clamp(x / 6 + 0.5, 0, 1);
        case Unary::tanh:
            return std::tanh(x);
        case Unary::exp:
            return std::exp(x);
        case Unary::quantize:  // ONNX divides in float, and that decides a near tie.
            return op.alpha *
                   clamp(std::nearbyint(static_cast<float>(x) / op.alpha), op.beta, op.beta + 255);
        case Unary::erf:
            return std::erf(x);
        case Unary::gelu:
            return x * std::erfc(-x / std::numbers::sqrt2) / 2;
        case Unary::softplus:
            return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
        case Unary::mish:
            return x * std::tanh(apply(Unary{Unary::softplus}, x));
        case Unary::elu:
            return x < 0 ? op.alpha * std::expm1(x) : x;
        case Unary::log:
            return std::log(x);
        case Unary::abs:
            return std::abs(x);
        case Unary::sin:
            return std::sin(x);
        case Unary::cos:
            return std::cos(x);
        case Unary::sqrt:
            break;
    }
    return std::sqrt(x);
}

double apply(const Binary& op, double a, double b) {
    switch (op.function) {
        case Binary::add:
            return a + b;
        case Binary::sub:
            return a - b;
        case Binary::mul:
            return a * b;
        case Binary::div:
            return a / b;
        case Binary::min:
            return std::isnan(b) ? b : std::min(a, b);
        case Binary::max:
            return std::isnan(b) ? b : std::max(a, b);
        case Binary::pow:
            return std::pow(a, b);
        case Binary::prelu:
            break;
    }
    return a < 0 ? a * b : a;
}

}  // namespace espalier
