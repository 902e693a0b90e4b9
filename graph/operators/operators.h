// The operators that have weights or a window, and the list of all operators.
// CONTRIBUTING.md says where a new one is added.
#pragma once

#include <concepts>
#include <string_view>
#include <variant>

#include "graph/operators/arithmetic.h"
#include "graph/operators/moving.h"
#include "graph/operators/window.h"

namespace espalier {

/// Cross-correlation. Inputs: x, weight [outputs, inputs / groups, kernel...], optional bias.
///   y[n, m, p] = bias[m] + sum over c in m's group and taps t of weight[m, c, t] * x[n, c, p + t]
struct Conv {
    static constexpr std::string_view type = "Conv";
    Window window;
    std::int64_t groups = 1;
    bool operator==(const Conv&) const = default;
};

/// Inputs as for Conv: unlike ONNX's, the weight has output channels first, so that whatever folds,
/// counts or prunes a filter serves both. `output_padding` lengthens the end of each spatial axis.
///   y[n, m, p * stride + t * dilation - pad_begin] += weight[m, c, t] * x[n, c, p]
struct ConvTranspose {
    static constexpr std::string_view type = "ConvTranspose";
    Window window;
    std::int64_t groups = 1;
    Shape output_padding;
    bool operator==(const ConvTranspose&) const = default;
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

/// Inputs: x, then a scale and a bias with the shape of its axes from `axis` on. With the mean and
/// the variance over those axes,
///   y = (x - mean) / sqrt(variance + epsilon) * scale + bias
struct LayerNorm {
    static constexpr std::string_view type = "LayerNormalization";
    std::int64_t axis = -1;
    float epsilon = 1e-5F;
    bool operator==(const LayerNorm&) const = default;
};

/// The same over the spatial axes, with one scale and one bias a channel.
struct InstanceNorm {
    static constexpr std::string_view type = "InstanceNormalization";
    float epsilon = 1e-5F;
    bool operator==(const InstanceNorm&) const = default;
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

/// As MaxPool, over all spatial axes, which stay with size 1.
struct GlobalMaxPool {
    static constexpr std::string_view type = "GlobalMaxPool";
    bool operator==(const GlobalMaxPool&) const = default;
};

/// As MedianPool, over all spatial axes, which stay with size 1.
struct GlobalMedianPool {
    static constexpr std::string_view type = "GlobalMedianPool";
    Ties ties = Ties::pick;
    bool operator==(const GlobalMedianPool&) const = default;
};

/// A pass visits this with an overload for each operator or family and no catch-all, so that the
/// compiler finds every pass that a new operator has missed.
using Operator =
    std::variant<Conv, ConvTranspose, Linear, BatchNorm, MaxPool, AveragePool, MedianPool,
                 GlobalAveragePool, GlobalMaxPool, GlobalMedianPool, Relu, Unary, Binary, Dropout,
                 Softmax, Reduce, ArgMax, Identity, Flatten, Reshape, Squeeze, Unsqueeze, Transpose,
                 Slice, DepthToSpace, Concat, Pad, Resize, MatMul, LayerNorm, InstanceNorm,
                 SpaceToDepth, Gather, Expand>;

template <class Op, class... Members>
concept OneOf = (std::same_as<Op, Members> || ...);

template <class Op>
concept Pooling = OneOf<Op, MaxPool, AveragePool, MedianPool>;

template <class Op>
concept GlobalPooling = OneOf<Op, GlobalAveragePool, GlobalMaxPool, GlobalMedianPool>;

template <class Op>
concept Median = OneOf<Op, MedianPool, GlobalMedianPool>;

/// Every value keeps its place in row-major order.
template <class Op>
concept Reshaping = OneOf<Op, Identity, Flatten, Reshape, Squeeze, Unsqueeze>;

/// The output is a strided view of the input.
template <class Op>
concept Viewing = OneOf<Op, Transpose, Slice, DepthToSpace, SpaceToDepth>;

/// Each axis in turn is blended by its `axis_taps`.
template <class Op>
concept Resampling = OneOf<Op, Pad, Resize, Gather, Expand>;

/// It takes its statistics from each sample alone, over the axes that `norm_axes` gives.
template <class Op>
concept SampleNorm = OneOf<Op, LayerNorm, InstanceNorm>;

/// What a node's input is: computed from the graph's inputs; a constant that gradients train; one
/// that batch norm keeps up; or one that never changes, such as a detector's anchors.
enum class Role { activation, parameter, statistic, fixed };

/// Where this gives `activation`, a fixed constant may stand instead: see `role_of`.
Role declared_role(const Operator& op, std::size_t input);

/// Whether the operator is `Reshaping`.
bool reshapes(const Operator& op);

/// Whether the operator takes one input and does no arithmetic on it, and so can carry integers.
bool only_moves(const Operator& op);

/// The name of the ONNX operator.
std::string_view type_name(const Operator& op);

}  // namespace espalier
