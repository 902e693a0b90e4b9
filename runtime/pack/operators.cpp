// The names and numbers here are in users' packs, and never change. An attribute that is added
// is stored only where it is not the default, so that a `model_identity` stays the same.
#include "runtime/pack/operators.h"

#include <optional>

#include "base/error.h"

namespace espalier {
namespace {

template <class Enum, std::size_t Count>
Enum last_of(const Names<Enum, Count>&) {
    return static_cast<Enum>(Count - 1);
}

/// Lists each operator's attributes once, for both directions.
class AttributeList {
public:
    AttributeList(StoredOperator& stored, bool restoring)
        : stored_(stored), restoring_(restoring) {}

    void operator()(OneOf<Linear, GlobalAveragePool, GlobalMaxPool, Relu, Identity, MatMul> auto&) {
    }
    void operator()(MaxPool& op) { window(op.window); }
    void operator()(OneOf<Flatten, Concat> auto& op) { field("axis", op.axis); }
    void operator()(OneOf<Squeeze, Unsqueeze> auto& op) { field("axes", op.axes); }
    void operator()(InstanceNorm& op) { field("epsilon", op.epsilon); }
    void operator()(SpaceToDepth& op) { field("block", op.block); }
    void operator()(OneOf<Reshape, Expand> auto& op) { field("shape", op.shape); }
    void operator()(Transpose& op) { field("order", op.order); }
    void operator()(Dropout& op) { field("ratio", op.ratio); }
    void operator()(GlobalMedianPool& op) { choice("ties", op.ties, Ties::spread); }
    void operator()(Binary& op) { choice("function", op.function, last_of(Binary::types)); }

    void operator()(Conv& op) {
        window(op.window);
        field("groups", op.groups);
    }

    void operator()(ConvTranspose& op) {
        window(op.window);
        field("groups", op.groups);
        field("output_padding", op.output_padding);
    }

    void operator()(BatchNorm& op) {
        field("epsilon", op.epsilon);
        field("momentum", op.momentum);
    }

    void operator()(AveragePool& op) {
        window(op.window);
        flag("count_padding", op.count_padding);
    }

    void operator()(MedianPool& op) {
        window(op.window);
        choice("border", op.border, Border::zero);
        choice("ties", op.ties, Ties::spread);
    }

    void operator()(Unary& op) {
        choice("function", op.function, last_of(Unary::types));
        field("alpha", op.alpha);
        field("beta", op.beta);
    }

    void operator()(Softmax& op) {
        field("axis", op.axis);
        flag("log", op.log);
    }

    void operator()(LayerNorm& op) {
        field("axis", op.axis);
        field("epsilon", op.epsilon);
    }

    void operator()(Gather& op) {
        field("axis", op.axis);
        field("indices", op.indices);
    }

    /// Its function is in its kind.
    void operator()(Reduce& op) {
        field("axes", op.axes);
        flag("keep_axes", op.keep_axes);
    }

    void operator()(ArgMax& op) {
        field("axis", op.axis);
        flag("keep_axis", op.keep_axis);
        flag("last", op.last);
    }

    void operator()(Slice& op) {
        Shape flat;
        for (const auto& [axis, start, end, step] : op.ranges)
            flat.insert(flat.end(), {axis, start, end, step});
        field("ranges", flat);
        if (flat.size() % 4 != 0) refuse("ranges");
        op.ranges.clear();
        for (std::size_t i = 0; i < flat.size(); i += 4)
            op.ranges.push_back({flat[i], flat[i + 1], flat[i + 2], flat[i + 3]});
    }

    void operator()(DepthToSpace& op) {
        field("block", op.block);
        flag("blocks_last", op.blocks_last);
    }

    void operator()(Pad& op) {
        field("begin", op.begin);
        field("end", op.end);
        choice("border", op.border, Border::zero);
        field("value", op.value);
    }

    void operator()(Resize& op) {
        field("scales", op.scales);
        field("sizes", op.sizes);
        choice("mode", op.mode, Resize::linear);
        choice("coordinates", op.coordinates, Resize::asymmetric);
        choice("rounding", op.rounding, Resize::ceil);
    }

    [[noreturn]] static void refuse(std::string_view name) {
        throw InputError("its attribute '{}' is not one that this release knows", name);
    }

private:
    void window(Window& value) {
        field("kernel", value.kernel);
        field("stride", value.stride);
        field("dilation", value.dilation);
        field("pad_begin", value.pad_begin);
        field("pad_end", value.pad_end);
        choice("auto_pad", value.auto_pad, AutoPad::same_lower);
        flag("ceil_mode", value.ceil_mode);
    }

    /// Restoring takes the attribute away, so that what is left is unknown.
    template <class Values>
    void list(const char* name, Values& values, Values StoredAttribute::*part) {
        if (!restoring_) {
            stored_.attributes[name].*part = values;
        } else if (const auto taken = stored_.attributes.extract(name)) {
            values = taken.mapped().*part;
        }
    }

    void field(const char* name, Shape& values) { list(name, values, &StoredAttribute::integers); }
    void field(const char* name, std::vector<float>& values) {
        list(name, values, &StoredAttribute::reals);
    }

    template <OneOf<std::int64_t, float> Number>
    void field(const char* name, Number& value) {
        std::vector<Number> values{value};
        field(name, values);
        if (values.size() != 1) refuse(name);
        value = values[0];
    }

    template <class Choice>
    void choice(const char* name, Choice& value, Choice last) {
        auto number = static_cast<std::int64_t>(value);
        field(name, number);
        if (number < 0 || number > static_cast<std::int64_t>(last)) refuse(name);
        value = static_cast<Choice>(number);
    }

    void flag(const char* name, bool& value) { choice(name, value, true); }

    StoredOperator& stored_;
    bool restoring_;
};

std::string_view stored_kind(const Operator& op) {
    if (std::holds_alternative<Unary>(op)) return "Unary";
    if (std::holds_alternative<Binary>(op)) return "Binary";
    return std::holds_alternative<Softmax>(op) ? "Softmax" : type_name(op);
}

template <class... Ops>
Operator default_of_kind(std::string_view kind, std::type_identity<std::variant<Ops...>>) {
    for (const Operator& op : {Operator{Ops{}}..., Operator{Reduce{.function = Reduce::sum}},
                               Operator{Reduce{.function = Reduce::max}}}) {
        if (stored_kind(op) == kind) return op;
    }
    throw InputError("its operator '{}' is not one that this release knows", kind);
}

}  // namespace

StoredOperator store_operator(Operator op) {
    StoredOperator stored{std::string(stored_kind(op))};
    std::visit(AttributeList(stored, false), op);
    return stored;
}

Operator restore_operator(StoredOperator stored) {
    Operator op = default_of_kind(stored.kind, std::type_identity<Operator>{});
    std::visit(AttributeList(stored, true), op);
    if (!stored.attributes.empty()) AttributeList::refuse(stored.attributes.begin()->first);
    return op;
}

}  // namespace espalier
