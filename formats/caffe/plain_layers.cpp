// The layers that have no blobs.
#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/caffe/layer_types.h"

namespace espalier::caffe_format {
namespace {

/// A setting is NAME_h and NAME_w, or else a list of one value for all axes or one for each.
Shape per_axis(const LayerBuilder& builder, const std::string& name, const std::string& list,
               std::int64_t fallback) {
    const Field& settings = builder.settings;
    const std::size_t rank = builder.shape().size() - 2;
    Shape values = settings.integers(list);
    if (settings.has(name + "_h") || settings.has(name + "_w")) {
        if (!values.empty()) throw settings.error("give {} or {}_h and {}_w", list, name, name);
        values = {settings.integer(name + "_h", fallback), settings.integer(name + "_w", fallback)};
    }
    if (values.size() <= 1) values = Shape(rank, values.empty() ? fallback : values[0]);
    if (values.size() != rank) {
        throw builder.layer.error("{} has {} values, and its input {} has {} spatial axes", name,
                                  values.size(), format_shape(builder.shape()), rank);
    }
    return values;
}

/// Leaves `tensor` as it is where `operand` would change nothing.
std::string combined(const LayerBuilder& builder, const std::string& tensor,
                     Binary::Function function, double operand) {
    if (operand == (function == Binary::add ? 0 : 1)) return tensor;
    const std::string value = builder.constant(".operand", filled({1}, operand));
    return builder.add(Binary{function}, {tensor, value});
}

/// (shift + scale * x) * factor
std::string affine(const LayerBuilder& builder, double factor) {
    const double scale = builder.settings.number("scale", 1) * factor;
    const double shift = builder.settings.number("shift", 0) * factor;
    return combined(builder, combined(builder, builder.bottom(), Binary::mul, scale), Binary::add,
                    shift);
}

/// Replaces the axes from `first` up to `end`. Those before them stay free.
void reshape_axes(const LayerBuilder& builder, std::int64_t first, std::int64_t end,
                  const Shape& sizes) {
    const Shape& input = builder.shape();
    if (first < 0 || end < first || end > std::ssize(input))
        throw builder.layer.error("its axes are not among those of {}", format_shape(input));
    Shape shape(first, 0);
    shape.insert(shape.end(), sizes.begin(), sizes.end());
    shape.insert(shape.end(), input.begin() + end, input.end());
    if (shape.empty()) throw builder.layer.error("its shape has no axes");
    builder.become(Reshape{shape});
}

}  // namespace

Window window_of(const LayerBuilder& builder) {
    if (builder.shape().size() < 3)
        throw builder.layer.error("its input {} has no spatial axis",
                                  format_shape(builder.shape()));
    const Shape pad = per_axis(builder, "pad", "pad", 0);
    Window window{per_axis(builder, "kernel", "kernel_size", 0),
                  per_axis(builder, "stride", "stride", 1),
                  per_axis(builder, "dilation", "dilation", 1), pad, pad};
    if (std::ranges::min(window.kernel) < 1)
        throw builder.layer.error("it needs a kernel_size of 1 or more");
    return window;
}

void add_pooling(const LayerBuilder& builder) {
    const Field& settings = builder.settings;
    const bool average = lower_case(settings.text("pool")) == "ave";
    if (settings.flag("global_pooling", false)) {
        builder.become(average ? Operator(GlobalAveragePool{}) : GlobalMaxPool{});
        return;
    }
    Window window = window_of(builder);
    window.ceil_mode = std::ranges::max(window.stride) > 1 && settings.flag("ceil_mode", true) &&
                       lower_case(settings.text("round_mode")) != "floor";
    builder.become(average ? Operator(AveragePool{window, true}) : MaxPool{window});
}

void add_activation(const LayerBuilder& builder) {
    const std::string& type = builder.layer.type;
    const auto number = [&](std::string_view name, float fallback) {
        return static_cast<float>(builder.settings.number(name, fallback));
    };
    constexpr float endless = std::numeric_limits<float>::infinity();
    Operator op = Relu{};
    if (number("negative_slope", 0) != 0)
        op = Unary{Unary::leaky_relu, number("negative_slope", 0)};
    if (type == "ReLU6") op = Unary{Unary::clip, 0, 6};
    if (type == "Clip") op = Unary{Unary::clip, number("min", -endless), number("max", endless)};
    if (type == "Sigmoid") op = Unary{Unary::sigmoid};
    if (type == "TanH") op = Unary{Unary::tanh};
    builder.become(op);
}

void add_power(const LayerBuilder& builder) {
    const double power = builder.settings.number("power", 1);
    builder.finish(combined(builder, affine(builder, 1), Binary::pow, power));
}

void add_exp(const LayerBuilder& builder) {
    const double base = builder.settings.number("base", -1);
    if (base != -1 && base <= 0) throw builder.layer.error("its base must be above 0, or -1 for e");
    builder.finish(
        builder.add(Unary{Unary::exp}, {affine(builder, base > 0 ? std::log(base) : 1)}));
}

void add_eltwise(const LayerBuilder& builder) {
    const std::string operation = lower_case(builder.settings.text("operation", "sum"));
    const Binary op{operation == "sum"    ? Binary::add
                    : operation == "prod" ? Binary::mul
                                          : Binary::max};
    const std::size_t count = builder.layer.bottoms.size();
    std::vector<double> weights = builder.settings.numbers("coeff");
    if (weights.empty()) {
        weights.assign(count, 1);
    } else if (weights.size() != count || op.function != Binary::add) {
        throw builder.layer.error("coeff goes with SUM, and needs a value for each bottom");
    }
    std::string result = combined(builder, builder.bottom(), Binary::mul, weights[0]);
    for (std::size_t i = 1; i < count; ++i) {
        result = builder.add(
            op, {result, combined(builder, builder.bottom(i), Binary::mul, weights[i])});
    }
    builder.finish(result);
}

void add_dropout(const LayerBuilder& builder) {
    builder.become(Dropout{static_cast<float>(builder.settings.number("dropout_ratio", 0.5))});
}

void add_softmax(const LayerBuilder& builder) {
    builder.become(Softmax{builder.axis(builder.settings.integer("axis", 1))});
}

/// Caffe gives a tie to the last index. With no axis it searches each whole sample.
void add_argmax(const LayerBuilder& builder) {
    if (builder.settings.has("axis")) {
        builder.become(ArgMax{builder.axis(builder.settings.integer("axis", 1)), true, true});
        return;
    }
    const std::string rows = builder.add(Flatten{}, {builder.bottom()});
    Shape shape(std::max<std::size_t>(builder.shape().size(), 3), 1);
    shape[0] = 0;
    builder.finish(builder.add(Reshape{shape}, {builder.add(ArgMax{1, true, true}, {rows})}));
}

void add_concat(const LayerBuilder& builder) {
    const Field& settings = builder.settings;
    builder.become(
        Concat{builder.axis(settings.integer("concat_dim", settings.integer("axis", 1)))});
}

void add_slice(const LayerBuilder& builder) {
    const Field& settings = builder.settings;
    const std::int64_t axis =
        builder.axis(settings.integer("slice_dim", settings.integer("axis", 1)));
    const std::int64_t size = builder.shape()[axis];
    const auto parts = std::ssize(builder.layer.tops);
    Shape ends = settings.integers("slice_point");
    if (ends.empty() && size % parts == 0) {
        for (std::int64_t part = 1; part < parts; ++part) ends.push_back(size / parts * part);
    }
    ends.push_back(size);
    if (std::ssize(ends) != parts || ends[0] < 1 ||
        std::ranges::adjacent_find(ends, std::greater_equal()) != ends.end()) {
        throw builder.layer.error("it cannot slice an axis of {} into its {} tops", size, parts);
    }
    for (std::int64_t part = 0; part < parts; ++part) {
        const SliceRange range{axis, part == 0 ? 0 : ends[part - 1],
                               part + 1 == parts ? max_tensor_elements : ends[part]};
        builder.finish(builder.add(Slice{{range}}, {builder.bottom()}), part);
    }
}

void add_split(const LayerBuilder& builder) {
    for (std::size_t top = 0; top < builder.layer.tops.size(); ++top)
        builder.finish(builder.bottom(), top);
}

/// What is cut from each end is fixed by the sizes that the network was read with.
void add_crop(const LayerBuilder& builder) {
    const Shape& input = builder.shape();
    const Shape& model = builder.shape(1);
    const std::int64_t first = builder.axis(builder.settings.integer("axis", 2));
    Shape offsets = builder.settings.integers("offset");
    const std::size_t count = input.size() - first;
    if (offsets.size() <= 1) offsets = Shape(count, offsets.empty() ? 0 : offsets[0]);
    const auto misfit = [&] {
        return builder.layer.error("it cannot crop {} to {} at its offsets", format_shape(input),
                                   format_shape(model));
    };
    if (model.size() != input.size() || offsets.size() != count) throw misfit();
    Slice slice;
    for (std::int64_t axis = first; axis < std::ssize(input); ++axis) {
        const std::int64_t start = offsets[axis - first];
        const std::int64_t after = input[axis] - start - model[axis];
        if (start < 0 || after < 0) throw misfit();
        slice.ranges.push_back({axis, start, after > 0 ? -after : max_tensor_elements});
    }
    builder.finish(builder.add(slice, {builder.bottom()}));
}

void add_flatten(const LayerBuilder& builder) {
    const std::int64_t first = builder.axis(builder.settings.integer("axis", 1));
    const std::int64_t end = builder.axis(builder.settings.integer("end_axis", -1)) + 1;
    if (first == 1 && end == std::ssize(builder.shape())) {
        builder.become(Flatten{});
    } else {
        reshape_axes(builder, first, end, {-1});
    }
}

void add_reshape(const LayerBuilder& builder) {
    const auto rank = std::ssize(builder.shape());
    const std::int64_t axis = builder.settings.integer("axis", 0);
    const std::int64_t first = axis < 0 ? rank + axis + 1 : axis;
    const std::int64_t count = builder.settings.integer("num_axes", -1);
    Shape sizes = builder.settings.section("shape").integers("dim");
    const bool names_batch = first == 0 && count != 0 && !sizes.empty() &&
                             sizes[0] == builder.draft.batch && builder.shape()[0] == 1;
    if (names_batch) sizes[0] = 0;
    reshape_axes(builder, first, count == -1 ? rank : first + count, sizes);
}

/// The axes that `order` leaves out follow, in their own order.
void add_permute(const LayerBuilder& builder) {
    Shape order = builder.settings.integers("order");
    for (std::int64_t axis = 0; axis < std::ssize(builder.shape()); ++axis) {
        if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    }
    builder.become(Transpose{order});
}

}  // namespace espalier::caffe_format
