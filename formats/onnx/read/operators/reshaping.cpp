// Reads the operators that only change a shape, and keeps the batch and free sizes free in them.
#include <algorithm>

#include "formats/onnx/limits.h"
#include "formats/onnx/read/node_reader.h"

namespace espalier::onnx_format {
namespace {

/// What `output`, made for one batch size, must be at the batch probe for images to stay apart: the
/// batch moves to the axis that has as many values before it as the input's batch axis has.
std::optional<Shape> with_more_images(const ProbedShape& input, Shape output, std::int64_t batch) {
    const Shape& own = input.own();
    const auto batch_axis = std::ranges::mismatch(own, *input.at[batch_probe]).in1;
    if (batch_axis == own.end()) return std::nullopt;
    const std::int64_t wanted = element_count({own.begin(), batch_axis});
    std::int64_t before = 1;
    for (std::int64_t& size : output) {
        if (before == wanted && size % batch == 0) {
            size *= 2;
            return output;
        }
        before *= size;
    }
    return std::nullopt;
}

ProbedShape probe_reshape(const NodeReader& node, const ProbedShape& input, const Numbers& target) {
    ProbedShape output;
    for (std::size_t probe = 0; probe < probe_count; ++probe) {
        if (!input.at[probe]) continue;
        output.at[probe] =
            output_if_it_fits(Reshape{target.integers_at(probe)}, {*input.at[probe]});
    }
    const bool has_batch_built_in = std::ranges::none_of(target.values, &Number::follows_batch) &&
                                    (node.fixed_batch() || !output.at[batch_probe]);
    if (has_batch_built_in && output.at[own_probe] && input.at[batch_probe]) {
        if (auto more = with_more_images(input, output.own(), node.fixed_batch().value_or(1)))
            output.at[batch_probe] = more;
    }
    return output;
}

void read_reshape(NodeReader& node) {
    if (!node.has_input(1)) throw Unsupported("from before opset 5");
    const Numbers target = node.numbers(1);
    rank_limit.check(std::ssize(target.values));
    const Shape own = target.integers_at(own_probe);
    if (node.flag("allowzero") && std::ranges::count(own, 0) > 0)
        throw Unsupported("to an empty tensor");
    const auto is_literal = [](const Number& size) {
        return size.origin == Number::Origin::literal;
    };
    if (node.is_constant(0) ||
        (node.verbatim() && std::ranges::all_of(target.values, is_literal))) {
        node.add(Reshape{node.integers(1, "")}, {node.input(0)});
    } else {
        node.add(reshape_to(node, node.shape(0), target), {node.input(0)});
    }
}

void read_flatten(NodeReader& node) {
    node.add(Flatten{node.integer("axis", 1)}, {node.input(0)});
}

void read_squeeze(NodeReader& node) {
    Shape axes = node.integers(1, "axes");
    if (axes.empty()) {
        const Numbers sizes = sizes_of(node.shape(0));
        for (std::int64_t axis = 0; axis < std::ssize(sizes.values); ++axis) {
            const Number& size = sizes.values[axis];
            if (size.at[own_probe] != 1 || (size.follows_batch() && !node.fixed_batch())) continue;
            if (size.origin == Number::Origin::free_size) node.fix_sizes();
            axes.push_back(axis);
        }
    }
    node.add(axes.empty() ? Operator{Identity{}} : Squeeze{axes}, {node.input(0)});
}

void read_unsqueeze(NodeReader& node) {
    node.add(Unsqueeze{node.integers(1, "axes")}, {node.input(0)});
}

}  // namespace

Operator reshape_to(NodeReader& node, const ProbedShape& input, const Numbers& target) {
    Shape shape = target.integers_at(own_probe);
    const ProbedShape output = probe_reshape(node, input, target);
    if (!output.at[own_probe]) return Reshape{shape};
    const auto always = [&](const auto& holds) {
        for (std::size_t probe = 0; probe < probe_count; ++probe) {
            if (output.at[probe] && !holds(*input.at[probe], *output.at[probe])) return false;
        }
        return true;
    };
    const auto flattens = [](const Shape& from, const Shape& to) {
        return !from.empty() && to.size() == 2 && to[0] == from[0];
    };
    if (always(flattens)) return Flatten{};

    const auto is_steady = [&](std::size_t axis) {
        return target.values[axis].origin != Number::Origin::free_size &&
               always(
                   [&](const Shape&, const Shape& to) { return to[axis] == output.own()[axis]; });
    };
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (is_steady(axis)) continue;
        const auto copies = [&](const Shape& from, const Shape& to) {
            return axis < from.size() && to[axis] == from[axis];
        };
        shape[axis] = always(copies) ? 0 : -1;
    }
    // Only one size can be left to work out. The fixed ones give way first, then the free ones.
    for (const bool fix_free : {false, true}) {
        if (std::ranges::count(shape, -1) <= 1) break;
        if (fix_free) node.fix_sizes();
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const std::int64_t size = output.own()[axis];
            const bool has_batch = output.at[batch_probe].value_or(output.own())[axis] != size;
            if (shape[axis] == -1 && (fix_free ? !has_batch : is_steady(axis))) shape[axis] = size;
        }
    }
    if (std::ranges::count(shape, -1) > 1)
        throw Unsupported("that spreads the batch over two axes");
    return Reshape{shape};
}

std::vector<OperatorReader> reshaping_readers() {
    return {
        {"Flatten", read_flatten, 1, {"axis"}},      {"Identity", read_plain<Identity>, 1},
        {"Reshape", read_reshape, 2, {"allowzero"}}, {"Squeeze", read_squeeze, 2, {"axes"}},
        {"Unsqueeze", read_unsqueeze, 2, {"axes"}},
    };
}

}  // namespace espalier::onnx_format
