// Reads the operators that pick, repeat or replace values at places that the file fixes.
#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"

namespace espalier::onnx_format {
namespace {

/// Evenly rising places are a Slice, which is quicker, and which more runtimes have.
Operator picking(std::int64_t axis, const Shape& places) {
    const std::int64_t step = places.size() > 1 ? places[1] - places[0] : 1;
    const auto is_uneven = [&](std::int64_t one, std::int64_t next) { return next - one != step; };
    if (step < 1 || (places.front() < 0) != (places.back() < 0) ||
        std::ranges::adjacent_find(places, is_uneven) != places.end())
        return Gather{axis, places};
    const std::int64_t end =
        places.back() == -1 ? std::numeric_limits<std::int64_t>::max() : places.back() + 1;
    return Slice{{{axis, places.front(), end, step}}};
}

void read_gather(NodeReader& node) {
    if (node.is_constant(0)) {
        const Numbers numbers = node.numbers(0);
        return node.set(gathered(numbers, node.integer("axis", 0), node.settled_numbers(1)));
    }
    const Numbers indices = node.settled_numbers(1);
    if (indices.values.empty()) throw Unsupported("with an empty result");
    const ProbedShape input = node.shape(0);
    const std::size_t axis = axis_index(node.integer("axis", 0), input.own().size());
    const Gather gather{static_cast<std::int64_t>(axis), indices.integers_at(own_probe)};
    resampled_size(gather, axis,
                   input.own()[axis]);  // A Slice would forgive an index out of range.
    // PyTorch writes `as_strided` so, even where it only changes the shape.
    if (input.own().size() == 1 && indices.shape.size() > 1 &&
        gather.indices == axes_between(0, input.own()[0])) {
        Numbers sizes = sizes_of(input);
        sizes.shape = {std::ssize(indices.shape)};
        sizes.values.clear();
        for (const std::int64_t size : indices.shape)
            sizes.values.push_back(literal(static_cast<double>(size)));
        return node.add(reshape_to(node, input, sizes), {node.input(0)});
    }
    const Operator pick = node.verbatim() ? gather : picking(gather.axis, gather.indices);
    if (indices.shape.size() == 1) return node.add(pick, {node.input(0)});

    Feed picked = node.add_before("pick", pick, {node.input(0)});
    if (indices.shape.empty()) return node.add(Squeeze{{gather.axis}}, {picked});
    // With the new axes in place, a Reshape can copy the sizes of the others.
    const Shape added = axes_between(gather.axis + 1, gather.axis + std::ssize(indices.shape));
    picked = node.add_before("apart", Unsqueeze{added}, {picked});
    Shape shape(input.own().size() + added.size(), 0);
    std::ranges::copy(indices.shape, shape.begin() + gather.axis);
    node.add(Reshape{shape}, {picked});
}

void read_expand(NodeReader& node) {
    if (node.is_constant(0)) {
        const Numbers numbers = node.numbers(0);
        return node.set(expanded(numbers, node.integers(1, "")));
    }
    if (node.verbatim()) return node.add(Expand{node.integers(1, "")}, {node.input(0)});
    std::vector<Number> sizes = node.numbers(1).values;
    Feed x = node.input(0);
    const std::int64_t missing = std::ssize(sizes) - node.rank(0);
    if (missing > 0) x = node.add_before("axes", Unsqueeze{axes_between(0, missing)}, {x});
    if (missing < 0) sizes.insert(sizes.begin(), -missing, literal(1));
    const std::vector<Number> own = sizes_of(node.shape(x)).values;
    Shape shape;
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
        const Number& size = sizes[axis];
        if (size.follows_batch() && !own[axis].follows_batch() && !node.fixed_batch())
            throw Unsupported("that depends on the batch size");
        const bool stays = size.at[own_probe] == own[axis].at[own_probe];
        if (size.origin == Number::Origin::free_size && size.at != own[axis].at) node.fix_sizes();
        shape.push_back(stays ? 1 : to_integer(size.at[own_probe]));
    }
    const bool repeats = std::ranges::count(shape, 1) < std::ssize(shape);
    node.add(repeats ? Operator{Expand{shape}} : Identity{}, {x});
}

void read_tile(NodeReader& node) {
    const Shape repeats = node.integers(1, "");
    const ProbedShape input = node.shape(0);
    if (repeats.size() != input.own().size())
        throw InputError("it has {} repeats for {} axes", repeats.size(), input.own().size());
    element_count(repeats);
    Feed x = node.input(0);
    for (std::int64_t axis = 0; axis < std::ssize(repeats); ++axis) {
        if (repeats[axis] == 1) continue;
        if (repeats[axis] > any_number) throw Unsupported("of over {} repeats", any_number);
        x = node.add_before(std::to_string(axis), Concat{axis}, std::vector(repeats[axis], x));
    }
    node.add(Identity{}, {x});
}

/// If `indices` are all the combinations of some places on each of the first axes of `shape`, in
/// order, those places. That is what an assignment to slices becomes.
std::vector<Shape> places_of_box(const Numbers& indices, const Shape& shape) {
    const Shape all = indices.integers_at(own_probe);
    if (all.empty()) throw Unsupported("of nothing");
    if (indices.shape.empty() || indices.shape.back() > std::ssize(shape))
        throw InputError("its indices {} do not suit its input {}", format_shape(indices.shape),
                         format_shape(shape));
    const std::size_t depth = indices.shape.back();
    const auto place = [&](std::size_t i) {
        const std::int64_t size = shape[i % depth];
        if (all[i] < -size || all[i] >= size)
            throw InputError("its index {} is out of range for {} values", all[i], size);
        return (all[i] + size) % size;
    };
    std::vector<Shape> places(depth);
    std::size_t period = 1;
    for (std::size_t axis = depth; axis-- > 0;) {
        std::set<std::int64_t> seen;
        for (std::size_t i = axis; i < all.size(); i += depth) {
            if (seen.insert(place(i)).second) places[axis].push_back(place(i));
        }
        for (std::size_t row = 0; row < all.size() / depth; ++row) {
            if (place(row * depth + axis) != places[axis][row / period % seen.size()])
                throw Unsupported("at places that are no slice");
        }
        period *= seen.size();
    }
    if (period * depth != all.size()) throw Unsupported("at places that are no slice");
    return places;
}

/// `whole`, with `part` at `places` on `axis`.
Feed replaced(NodeReader& node, const Feed& whole, const Feed& part, std::int64_t axis,
              const Shape& places) {
    const std::int64_t size = node.shape(whole).own()[axis];
    if (places != axes_between(places[0], places[0] + std::ssize(places))) {
        Shape sources = axes_between(0, size);
        for (std::int64_t i = 0; i < std::ssize(places); ++i) sources[places[i]] = size + i;
        return node.add_before("merged", Gather{axis, sources},
                               {node.add_before("both", Concat{axis}, {whole, part})});
    }
    std::vector<Feed> runs;
    if (places[0] > 0)
        runs.push_back(node.add_before("before", Slice{{{axis, 0, places[0]}}}, {whole}));
    runs.push_back(part);
    if (places.back() + 1 < size)
        runs.push_back(node.add_before("after", Slice{{{axis, places.back() + 1, size}}}, {whole}));
    return node.add_before("joined", Concat{axis}, runs);
}

/// It narrows the input down to the box one axis at a time, and widens the updates again likewise.
void read_scatter(NodeReader& node) {
    if (node.text("reduction", "none") != "none") throw Unsupported("with a reduction");
    const Numbers indices = node.settled_numbers(1);
    const ProbedShape input = node.shape(0);
    const std::vector<Shape> places = places_of_box(indices, input.own());
    Numbers box = sizes_of(input);
    std::vector<std::int64_t> narrowed;
    for (std::int64_t axis = 0; axis < std::ssize(places); ++axis) {
        if (input.is_free(axis)) node.fix_sizes();
        if (box.values[axis].follows_batch() && !node.fixed_batch())
            throw Unsupported("along a free batch");
        if (places[axis] == axes_between(0, input.own()[axis])) continue;
        narrowed.push_back(axis);
        box.values[axis] = literal(static_cast<double>(places[axis].size()));
    }
    Feed part = node.input(2);
    if (node.shape(part).own() != box.integers_at(own_probe)) {
        const Operator reshape = node.is_constant(2) ? Reshape{box.integers_at(own_probe)}
                                                     : reshape_to(node, node.shape(part), box);
        part = node.add_before("box", reshape, {part});
    }
    std::vector<Feed> wholes{node.input(0)};
    while (wholes.size() < narrowed.size()) {
        const std::int64_t axis = narrowed[wholes.size() - 1];
        wholes.push_back(node.add_before("narrow", picking(axis, places[axis]), {wholes.back()}));
    }
    for (std::size_t i = narrowed.size(); i-- > 0;)
        part = replaced(node, wholes[i], part, narrowed[i], places[narrowed[i]]);
    node.add(Identity{}, {part});
}

/// PyTorch writes an assignment at one index so, with that index repeated along the other axes.
void read_scatter_elements(NodeReader& node) {
    if (node.text("reduction", "none") != "none") throw Unsupported("with a reduction");
    const Numbers indices = node.settled_numbers(1);
    const ProbedShape input = node.shape(0);
    const std::size_t axis = axis_index(node.integer("axis", 0), input.own().size());
    const Shape all = indices.integers_at(own_probe);
    Shape slice = input.own();
    const std::int64_t size = std::exchange(slice[axis], 1);
    if (indices.shape != slice || std::ranges::count(all, all.at(0)) < std::ssize(all))
        throw Unsupported("at places that are no slice");
    if (all[0] < -size || all[0] >= size)
        throw InputError("its index {} is out of range for {} values", all[0], size);
    if (input.is_free(axis)) node.fix_sizes();
    if (sizes_of(input).values[axis].follows_batch() && !node.fixed_batch())
        throw Unsupported("along a free batch");
    node.add(Identity{}, {replaced(node, node.input(0), node.input(2),
                                   static_cast<std::int64_t>(axis), {(all[0] + size) % size})});
}

}  // namespace

std::vector<OperatorReader> indexing_readers() {
    return {
        {"Expand", read_expand, 2},
        {"Gather", read_gather, 2, {"axis"}},
        {"ScatterElements", read_scatter_elements, 3, {"axis", "reduction"}},
        {"ScatterND", read_scatter, 3, {"reduction"}},
        {"Tile", read_tile, 2},
    };
}

}  // namespace espalier::onnx_format
