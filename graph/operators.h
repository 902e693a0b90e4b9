// The operators and their mathematics. docs/architecture.md lists where a new one is added.
#pragma once

#include <string_view>
#include <variant>

#include "graph/window.h"

namespace espalier {

/// Cross-correlation. Inputs: x, weight [outputs, inputs / groups, kernel...], optional bias.
///   y[n, m, p] = bias[m] + sum over c in m's group and taps t of weight[m, c, t] * x[n, c, p + t]
struct Conv {
    static constexpr std::string_view type = "Conv";
    Window window;
    std::int64_t groups = 1;
    bool operator==(const Conv&) const = default;
};

/// ONNX's Gemm with transB. Inputs: x [batch, inputs], weight [outputs, inputs], optional bias.
///   y[n, m] = bias[m] + sum over c of weight[m, c] * x[n, c]
struct Linear {
    static constexpr std::string_view type = "Gemm";
    bool operator==(const Linear&) const = default;
};

/// Inputs: x, then scale, bias, mean and variance, each with one value a channel.
///   y = (x - mean) / sqrt(variance + epsilon) * scale + bias
/// Training uses the batch's mean and variance, and moves the stored ones towards them:
///   stored = momentum * stored + (1 - momentum) * batch's, with the unbiased variance.
struct BatchNorm {
    static constexpr std::string_view type = "BatchNormalization";
    float epsilon = 1e-5F;
    float momentum = 0.9F;
    bool operator==(const BatchNorm&) const = default;
};

/// y = max(x, 0); NaN stays NaN.
struct Relu {
    static constexpr std::string_view type = "Relu";
    bool operator==(const Relu&) const = default;
};

/// The largest value in the window, padding aside, or NaN if it holds one. The gradient goes to the
/// first such element.
struct MaxPool {
    static constexpr std::string_view type = "MaxPool";
    Window window;
    bool operator==(const MaxPool&) const = default;
};

/// The window's mean. Padding counts as zeros if `count_padding`, and otherwise not at all.
struct AveragePool {
    static constexpr std::string_view type = "AveragePool";
    Window window;
    bool count_padding = false;
    bool operator==(const AveragePool&) const = default;
};

/// Where a median's gradient goes. `pick`: to the element at the median's place in a stable
/// row-major sort of the window. `spread`: in equal shares to all elements equal to the median.
enum class Ties { pick, spread };
inline constexpr Names<Ties, 2> ties_names{{"pick", "spread"}};

/// Element (n - 1) / 2 of the window's n values in order, so the lower middle one where n is even.
/// -0 equals +0, and a NaN in the window gives NaN. The window has no `ceil_mode` or `auto_pad`.
struct MedianPool {
    static constexpr std::string_view type = "MedianPool";
    Window window;
    Border border = Border::replicate;
    Ties ties = Ties::pick;
    bool operator==(const MedianPool&) const = default;
};

/// The mean over all spatial axes, which stay with size 1.
struct GlobalAveragePool {
    static constexpr std::string_view type = "GlobalAveragePool";
    bool operator==(const GlobalAveragePool&) const = default;
};

/// A matrix whose rows are the axes before `axis`. A negative axis counts from the end.
struct Flatten {
    static constexpr std::string_view type = "Flatten";
    std::int64_t axis = 1;
    bool operator==(const Flatten&) const = default;
};

struct Identity {
    static constexpr std::string_view type = "Identity";
    bool operator==(const Identity&) const = default;
};

/// A pass visits this with one overload an operator and no catch-all, so that the compiler finds
/// every pass that a new operator has missed.
using Operator = std::variant<Conv, Linear, BatchNorm, Relu, MaxPool, AveragePool, MedianPool,
                              GlobalAveragePool, Flatten, Identity>;

/// What an operator's input is: computed from the graph's inputs, or a constant that gradients
/// train, or one that they do not.
enum class Role { activation, parameter, statistic };

/// Of each input that the operator can take, in order.
std::vector<Role> input_roles(const Operator& op);

inline std::string_view type_name(const Operator& op) {
    return std::visit([](const auto& alternative) { return alternative.type; }, op);
}

}  // namespace espalier
