// Reads the operators that move, repeat or blend values.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"

namespace espalier::onnx_format {
namespace {

/// Before this opset a Resize is an Upsample by another name.
constexpr std::int64_t modern_resize_opset = 11;

template <class Enum, std::size_t Count>
Enum choice(const NodeReader& node, std::string_view attribute, const Names<Enum, Count>& names,
            Enum fallback) {
    const std::string word = node.text(attribute, std::string(names.of(fallback)));
    const auto found = std::ranges::find(names.words, word);
    if (found == names.words.end()) throw Unsupported("with {} '{}'", attribute, word);
    return static_cast<Enum>(found - names.words.begin());
}

/// Puts `values` at `axes` of `all`. With no axes, they take its place.
template <class Value>
std::vector<Value> spread(const std::vector<Value>& values, const Shape& axes,
                          std::vector<Value> all) {
    const Shape places = axes.empty() ? axes_between(0, std::ssize(all)) : axes;
    if (values.size() != places.size())
        throw InputError("it has {} values for {} axes", values.size(), places.size());
    for (std::size_t i = 0; i < places.size(); ++i)
        all[axis_index(places[i], all.size())] = values[i];
    return all;
}

void read_transpose(NodeReader& node) {
    Shape order = node.integers("perm");
    if (order.empty()) {
        order = axes_between(0, node.rank(0));
        std::ranges::reverse(order);
    }
    node.add(Transpose{order}, {node.input(0)});
}

void read_slice(NodeReader& node) {
    const Shape starts = node.integers(1, "starts");
    const Shape ends = node.integers(2, "ends");
    const Shape axes = node.integers(3, "axes", axes_between(0, std::ssize(starts)));
    const Shape steps = node.integers(4, "", Shape(starts.size(), 1));
    if (ends.size() != starts.size() || axes.size() != starts.size() ||
        steps.size() != starts.size())
        throw InputError("its starts, ends, axes and steps differ in length");
    Slice slice;
    for (std::size_t i = 0; i < starts.size(); ++i)
        slice.ranges.push_back({axes[i], starts[i], ends[i], steps[i]});
    // PyTorch's exporter asks for the sizes after the last, and joins that nothing to others.
    if (node.is_constant(0) && node.rank(0) == 1 && steps == Shape{1}) {
        const std::int64_t size = node.shape(0).own()[0];
        const auto place = [&](std::int64_t given) {
            return std::clamp<std::int64_t>(given < 0 ? given + size : given, 0, size);
        };
        if (place(starts[0]) >= place(ends[0]))
            return node.set(repeated({0}, {}, node.numbers(0).integers));
    }
    node.add(slice, {node.input(0)});
}

/// The parts of input 0 along its `axis`, which `sizes_of_parts` works out from the whole's size.
std::vector<Slice> parts_of(NodeReader& node, const auto& sizes_of_parts) {
    const ProbedShape input = node.shape(0);
    const std::size_t axis = axis_index(node.integer("axis", 0), input.own().size());
    const std::int64_t whole = input.own()[axis];
    if (input.is_free(axis)) node.fix_sizes();
    const Shape sizes = sizes_of_parts(whole);
    if (sizes.empty() || std::ranges::min(sizes) < 1) throw Unsupported("with an empty part");
    if (std::ranges::max(sizes) > whole || std::reduce(sizes.begin(), sizes.end()) != whole)
        throw InputError("its {} parts do not share out the {} on axis {}", sizes.size(), whole,
                         axis);
    std::vector<Slice> parts;
    SliceRange range{.axis = static_cast<std::int64_t>(axis)};
    for (const std::int64_t size : sizes) {
        range.start = range.end;
        range.end += size;
        parts.push_back({{range}});
    }
    return parts;
}

/// The last takes what the others leave.
Shape even_sizes(std::int64_t whole, std::int64_t count, std::int64_t each) {
    layer_limit.check(count);
    Shape sizes(count - 1, each);
    sizes.push_back(whole - each * (count - 1));
    return sizes;
}

void read_split(NodeReader& node) {
    const Shape given = node.integers(1, "split");
    const int count = node.output_count();
    const std::vector<Slice> parts = parts_of(node, [&](std::int64_t whole) {
        return given.empty() ? even_sizes(whole, count, divide_up(whole, count)) : given;
    });
    if (std::ssize(parts) != count)
        throw InputError("it has {} outputs for {} parts", count, parts.size());
    for (int i = 0; i < count; ++i) {
        if (node.has_output(i)) node.add_output(i, parts[i], {node.input(0)});
    }
}

/// PyTorch's new exporter writes `chunk` and `split` so, until it optimises.
void read_split_to_sequence(NodeReader& node) {
    if (!node.has_input(1)) throw Unsupported("with no sizes");
    const Shape given = node.integers(1, "");
    const bool one_size = node.rank(1) == 0 && given.at(0) > 0;
    node.set_sequence(parts_of(node, [&](std::int64_t whole) {
        if (!one_size) return Shape(given);
        const std::int64_t each = std::min(given[0], whole);
        return even_sizes(whole, divide_up(whole, each), each);
    }));
}

void read_sequence_at(NodeReader& node) {
    const Sequence& sequence = node.sequence(0);
    const Shape place = node.integers(1, "");
    if (place.size() != 1) throw InputError("its position is not one number");
    node.add(sequence.parts[axis_index(place[0], sequence.parts.size())], {{sequence.whole}});
}

void read_depth_to_space(NodeReader& node) {
    constexpr Names<bool, 2> modes{{"DCR", "CRD"}};
    node.add(DepthToSpace{node.integer("blocksize", 0), choice(node, "mode", modes, false)},
             {node.input(0)});
}

void read_space_to_depth(NodeReader& node) {
    node.add(SpaceToDepth{node.integer("blocksize", 0)}, {node.input(0)});
}

void read_concat(NodeReader& node) {
    std::vector<Feed> feeds;
    for (int i = 0; i < node.input_count(); ++i) {
        if (!node.is_empty(i)) feeds.push_back(node.input(i));
    }
    node.add(Concat{node.integer("axis", 1)}, std::move(feeds));
}

void read_pad(NodeReader& node) {
    const Border border = choice(node, "mode", pad_modes, Border::zero);
    const Shape pads = node.integers(1, "pads");
    const float value = node.real(2, "value", 0);
    const Shape axes = node.integers(3, "");
    const auto middle = pads.begin() + std::ssize(pads) / 2;
    const Shape none(node.rank(0), 0);
    node.add(Pad{spread({pads.begin(), middle}, axes, none),
                 spread({middle, pads.end()}, axes, none), border, value},
             {node.input(0)});
}

/// The whole number that takes `from` to `to` at every size, or 0 if there is none.
std::int64_t whole_ratio(const ProbedShape& from, std::size_t axis, const Number& to) {
    const std::int64_t ratio = to_integer(to.at[own_probe]) / from.own()[axis];
    for (std::size_t probe = 0; probe < probe_count; ++probe) {
        if (probe == batch_probe || !from.at[probe]) continue;
        if (to.at[probe] / static_cast<double>((*from.at[probe])[axis]) !=
            static_cast<double>(ratio))
            return 0;
    }
    return ratio;
}

/// Scales suit any input, so sizes become scales where those are whole.
void set_sizes(NodeReader& node, Resize& resize, const std::vector<Number>& sizes) {
    const ProbedShape input = node.shape(0);
    Shape ratios;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        if (!(sizes[axis].at[own_probe] >= 1)) throw InputError("it has a size below 1");
        const bool as_written = node.verbatim() && sizes[axis].origin == Number::Origin::literal;
        ratios.push_back(as_written ? 0 : whole_ratio(input, axis, sizes[axis]));
    }
    if (!node.verbatim() && std::ranges::count(ratios, 0) == 0) {
        resize.scales.assign(ratios.begin(), ratios.end());
        return;
    }
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        if (ratios[axis] != 1 && sizes[axis].origin == Number::Origin::free_size) node.fix_sizes();
        resize.sizes.push_back(ratios[axis] == 1 ? 0 : to_integer(sizes[axis].at[own_probe]));
    }
}

bool is_whole(float value) {
    return value == std::floor(value);
}

/// The specification aligns the corners of an output of `scale` times the input's size, and ONNX
/// Runtime, like us, those of that size rounded down.
void expect_whole_sizes(NodeReader& node, const std::vector<float>& scales) {
    const ProbedShape input = node.shape(0);
    for (std::size_t axis = 0; axis < scales.size(); ++axis) {
        if (input.is_free(axis) && !is_whole(scales[axis])) node.fix_sizes();
        if (!is_whole(scales[axis] * static_cast<float>(input.own()[axis])))
            throw Unsupported("with align_corners and a scale that gives no whole size");
    }
}

void read_upsample(NodeReader& node) {
    Resize resize{.coordinates = Resize::asymmetric, .rounding = Resize::floor};
    resize.mode = node.text("mode", "") == "bilinear"
                      ? Resize::linear
                      : choice(node, "mode", Resize::mode_names, Resize::nearest);
    resize.scales = node.has_input(1) ? node.constant(1).values : node.reals("scales");
    if (node.has_attribute("height_scale"))
        resize.scales = {1, 1, node.real("height_scale", 1), node.real("width_scale", 1)};
    // The specification does not say how these round, and runtimes differ.
    const auto falls_between = [](float scale) { return scale < 1 && !is_whole(1 / scale); };
    if (resize.mode == Resize::nearest && std::ranges::any_of(resize.scales, falls_between))
        throw Unsupported("from before opset 11 that shrinks by a fraction");
    node.add(resize, {node.input(0)});
}

Resize resize_settings(const NodeReader& node) {
    constexpr std::string_view coordinates = "coordinate_transformation_mode";
    if (node.flag("antialias")) throw Unsupported("with antialias");
    if (node.text("keep_aspect_ratio_policy", "stretch") != "stretch")
        throw Unsupported("with keep_aspect_ratio_policy");
    Resize resize;
    resize.mode = choice(node, "mode", Resize::mode_names, Resize::nearest);
    resize.rounding = choice(node, "nearest_mode", Resize::rounding_names, resize.rounding);
    if (node.text(coordinates, "") == "tf_half_pixel_for_nn" && resize.mode == Resize::nearest &&
        resize.rounding == Resize::floor) {
        // Its positions are half a pixel further on.
        resize.rounding = Resize::round_prefer_ceil;
    } else {
        resize.coordinates =
            choice(node, coordinates, Resize::coordinate_names, resize.coordinates);
    }
    return resize;
}

void read_resize(NodeReader& node) {
    if (node.opset() < modern_resize_opset) return read_upsample(node);
    Resize resize = resize_settings(node);
    const Shape axes = node.integers("axes");
    if (node.has_input(3) && !node.is_empty(3)) {
        const Numbers sizes = node.numbers(3);
        set_sizes(node, resize, spread(sizes.values, axes, sizes_of(node.shape(0)).values));
    } else {
        const Tensor scales = node.constant(2);
        resize.scales = spread(scales.values, axes, std::vector<float>(node.rank(0), 1));
        if (resize.coordinates == Resize::align_corners && !node.verbatim())
            expect_whole_sizes(node, resize.scales);
    }
    node.add(resize, {node.input(0)});
}

}  // namespace

std::vector<OperatorReader> moving_readers() {
    return {
        {"Concat", read_concat, any_number, {"axis"}},
        {"DepthToSpace", read_depth_to_space, 1, {"blocksize", "mode"}},
        {"Pad", read_pad, 4, {"mode", "pads", "value"}},
        {"Resize",
         read_resize,
         4,
         {"antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
          "extrapolation_value", "keep_aspect_ratio_policy", "mode", "nearest_mode"}},
        {"Slice", read_slice, 5, {"axes", "ends", "starts"}},
        {"SequenceAt", read_sequence_at, 2},
        {"SpaceToDepth", read_space_to_depth, 1, {"blocksize"}},
        {"Split", read_split, 2, {"axis", "num_outputs", "split"}},
        {"SplitToSequence", read_split_to_sequence, 2, {"axis", "keepdims"}},
        {"Transpose", read_transpose, 1, {"perm"}},
        {"Upsample", read_upsample, 2, {"height_scale", "mode", "scales", "width_scale"}},
    };
}

}  // namespace espalier::onnx_format
