// Operators that work element by element, or along axes. A negative axis counts from the end.
#pragma once

#include <string_view>

#include "base/names.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// y = max(x, 0); NaN stays NaN.
struct Relu {
    static constexpr std::string_view type = "Relu";
    bool operator==(const Relu&) const = default;
};

/// With clamp(x, low, high) = min(max(x, low), high):
///   leaky_relu    x < 0 ? alpha * x : x
///   clip          clamp(x, alpha, beta); either may be infinite
///   hard_sigmoid  clamp(alpha * x + beta, 0, 1)
///   hard_swish    x * clamp(x / 6 + 1 / 2, 0, 1)
///   gelu          x * (1 + erf(x / sqrt(2))) / 2
///   softplus      log(1 + exp(x))
///   mish          x * tanh(softplus(x))
///   elu           x < 0 ? alpha * (exp(x) - 1) : x
///   quantize      alpha * clamp(round(x / alpha), beta, beta + 255), with ties to even: ONNX's
///                 QuantizeLinear to 8 bits and then DequantizeLinear. Its gradient is 1.
/// NaN stays NaN, and a clamp has no gradient at its ends.
struct Unary {
    enum Function {
        leaky_relu,
        clip,
        sigmoid,
        hard_sigmoid,
        hard_swish,
        tanh,
        exp,
        sqrt,
        quantize,
        erf,
        gelu,
        softplus,
        mish,
        elu,
        log,
        abs,
        sin,
        cos
    };
    static constexpr Names<Function, 18> types{
        {"LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Exp", "Sqrt",
         "QuantizeLinear", "Erf", "Gelu", "Softplus", "Mish", "Elu", "Log", "Abs", "Sin", "Cos"}};

    Function function = sigmoid;
    float alpha = 0;
    float beta = 0;
    bool operator==(const Unary&) const = default;
};

/// Two inputs, broadcast as NumPy does. `prelu` is a < 0 ? a * b : a, and its slope b is a
/// parameter. `min` and `max` keep a NaN, and share the gradient of a tie equally.
struct Binary {
    enum Function { add, sub, mul, div, min, max, pow, prelu };
    static constexpr Names<Function, 8> types{
        {"Add", "Sub", "Mul", "Div", "Min", "Max", "Pow", "PRelu"}};

    Function function = add;
    bool operator==(const Binary&) const = default;
};

/// The identity, except in training: there each value becomes 0 with chance `ratio`, and the others
/// are divided by 1 - ratio.
struct Dropout {
    static constexpr std::string_view type = "Dropout";
    float ratio = 0.5F;
    bool operator==(const Dropout&) const = default;
};

/// y = exp(x) / the sum of exp(x) along `axis`, or the logarithm of that.
struct Softmax {
    std::int64_t axis = 1;
    bool log = false;
    bool operator==(const Softmax&) const = default;
};

/// The mean, the sum or the largest value over `axes`, which stay with size 1 if `keep_axes`. NaN
/// is the largest, and values that tie share the gradient equally.
struct Reduce {
    enum Function { mean, sum, max };
    static constexpr Names<Function, 3> types{{"ReduceMean", "ReduceSum", "ReduceMax"}};

    Shape axes;
    bool keep_axes = true;
    Function function = mean;
    bool operator==(const Reduce&) const = default;
};

/// The product of matrices that lie in the last two axes of its two inputs. The other axes are
/// broadcast. Neither input is a weight: a product with one is a Linear or a Conv.
struct MatMul {
    static constexpr std::string_view type = "MatMul";
    bool operator==(const MatMul&) const = default;
};

/// The index of the largest value along `axis`: the first such, or the last. NaN is the largest.
/// The index is held as a float, and is an int64 in ONNX. It has no gradient.
struct ArgMax {
    static constexpr std::string_view type = "ArgMax";
    std::int64_t axis = 1;
    bool keep_axis = true;
    bool last = false;
    bool operator==(const ArgMax&) const = default;
};

}  // namespace espalier
