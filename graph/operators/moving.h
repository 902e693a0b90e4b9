// Operators that move, repeat or blend values. A negative axis counts from the end.
#pragma once

#include <string_view>

#include "graph/operators/window.h"

namespace espalier {

struct Identity {
    static constexpr std::string_view type = "Identity";
    bool operator==(const Identity&) const = default;
};

/// A matrix whose rows are the axes before `axis`.
struct Flatten {
    static constexpr std::string_view type = "Flatten";
    std::int64_t axis = 1;
    bool operator==(const Flatten&) const = default;
};

/// In `shape`, 0 is the input's size on that axis, and one -1 is whatever is left.
struct Reshape {
    static constexpr std::string_view type = "Reshape";
    Shape shape;
    bool operator==(const Reshape&) const = default;
};

/// Removes `axes`, which have size 1.
struct Squeeze {
    static constexpr std::string_view type = "Squeeze";
    Shape axes;
    bool operator==(const Squeeze&) const = default;
};

/// Adds axes of size 1. `axes` are their places in the output.
struct Unsqueeze {
    static constexpr std::string_view type = "Unsqueeze";
    Shape axes;
    bool operator==(const Unsqueeze&) const = default;
};

/// Axis i of the output is axis `order[i]` of the input.
struct Transpose {
    static constexpr std::string_view type = "Transpose";
    Shape order;
    bool operator==(const Transpose&) const = default;
};

/// Python's start:end:step on one axis.
struct SliceRange {
    std::int64_t axis = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::int64_t step = 1;
    bool operator==(const SliceRange&) const = default;
};

/// Axes with no range stay whole. ONNX's Split is one of these for each of its outputs.
struct Slice {
    static constexpr std::string_view type = "Slice";
    std::vector<SliceRange> ranges;
    bool operator==(const Slice&) const = default;
};

/// Spreads channels over `block` x `block` pixels. With C output channels,
///   y[n, c, h * block + i, w * block + j] = x[n, (i * block + j) * C + c, h, w]
/// or, under `blocks_last` (ONNX's CRD, PyTorch's PixelShuffle), x[n, (c * block + i) * block + j].
struct DepthToSpace {
    static constexpr std::string_view type = "DepthToSpace";
    std::int64_t block = 2;
    bool blocks_last = false;
    bool operator==(const DepthToSpace&) const = default;
};

/// The inverse of a DepthToSpace that does not have `blocks_last`.
struct SpaceToDepth {
    static constexpr std::string_view type = "SpaceToDepth";
    std::int64_t block = 2;
    bool operator==(const SpaceToDepth&) const = default;
};

/// Position i on `axis` is the input's position `indices[i]`, which may count from the end. The
/// axis may not.
struct Gather {
    static constexpr std::string_view type = "Gather";
    std::int64_t axis = 0;
    Shape indices;
    bool operator==(const Gather&) const = default;
};

/// Repeats axes of size 1 to their size in `shape`, which has an entry for every axis. A 1 there
/// leaves the axis as it is.
struct Expand {
    static constexpr std::string_view type = "Expand";
    Shape shape;
    bool operator==(const Expand&) const = default;
};

/// Joins any number of inputs along `axis`.
struct Concat {
    static constexpr std::string_view type = "Concat";
    std::int64_t axis = 1;
    bool operator==(const Concat&) const = default;
};

/// `begin` and `end` have an entry for every axis; a negative one crops, before any padding.
/// `Border::zero` pads with `value`.
struct Pad {
    static constexpr std::string_view type = "Pad";
    Shape begin;
    Shape end;
    Border border = Border::zero;
    float value = 0;
    bool operator==(const Pad&) const = default;
};

/// One of `scales` and `sizes` has an entry for every axis, and the other is empty. An output's
/// size is floor(input * scale); a size of 0 is the input's. Output position o reads the input at
///   half_pixel          (o + 1/2) / scale - 1/2
///   pytorch_half_pixel  the same, but 0 if there is only one output
///   align_corners       o * (inputs - 1) / (outputs - 1)
///   asymmetric          o / scale
/// which is rounded, or under `linear` blends its two neighbours.
struct Resize {
    static constexpr std::string_view type = "Resize";
    enum Mode { nearest, linear };
    enum Coordinates { half_pixel, pytorch_half_pixel, align_corners, asymmetric };
    enum Rounding { round_prefer_floor, round_prefer_ceil, floor, ceil };
    static constexpr Names<Mode, 2> mode_names{{"nearest", "linear"}};
    static constexpr Names<Coordinates, 4> coordinate_names{
        {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}};
    static constexpr Names<Rounding, 4> rounding_names{
        {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}};

    std::vector<float> scales;
    Shape sizes;
    Mode mode = nearest;
    Coordinates coordinates = half_pixel;
    Rounding rounding = round_prefer_floor;
    bool operator==(const Resize&) const = default;
};

}  // namespace espalier
