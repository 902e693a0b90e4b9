#include "formats/onnx/median.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>

#include "formats/onnx/limits.h"
#include "graph/operators/selection_network.h"

namespace espalier::onnx_format {
namespace {

/// A network takes some 230 nodes at 5x5, and would take 650 at 7x7.
constexpr std::int64_t largest_network = 25;

/// An input side that every valid window fits in.
constexpr std::int64_t ample_side = std::int64_t{1} << 41;

constexpr std::int64_t last_axis = -1;

Operand integer(std::int64_t value) {
    return Literal{{value}};
}

/// Along the last axis. The median is the largest of the smaller half, which need not be sorted.
Operand largest_of_smallest(ExpansionBuilder& builder, const Operand& x, const Operand& count) {
    const Operand smallest = builder.add({.type = "TopK",
                                          .inputs = {x, count},
                                          .attributes = {{"largest", 0}, {"sorted", 0}},
                                          .outputs = 2});
    return builder.add({.type = "TopK", .inputs = {smallest, integer(1)}, .outputs = 2});
}

class MedianExpander {
public:
    explicit MedianExpander(const MedianPool& pool) : window_(pool.window), border_(pool.border) {}

    Expansion expand() {
        const Operand x = padded(Argument{0});
        const bool small = element_count(window_.kernel) <= largest_network;
        return builder_.finish(small ? by_network(x) : by_top_k(x));
    }

private:
    /// One value of the window at every output position. It keeps the input's full width for as
    /// long as possible: `column` is the tap of the last axis that has yet to be sliced out.
    struct Wire {
        Operand value;
        std::optional<std::int64_t> column;
    };

    Operand padded(const Operand& x) {
        Literal pads;
        for (const Shape* side : {&window_.pad_begin, &window_.pad_end}) {
            pads.values.resize(pads.values.size() + 2);
            for (const std::int64_t pad : *side) pads.values.push_back(pad);
        }
        if (std::ranges::max(pads.values) == 0) return x;
        Step pad{"Pad", {x, pads}};
        if (border_ != Border::zero) {
            pad.attributes["mode"] = border_ == Border::replicate ? "edge" : "reflect";
        }
        return builder_.add(pad);
    }

    /// What one tap of a spatial axis reads. The end counts backwards, so that any size will do.
    Operand slice(const Operand& x, std::size_t axis, std::int64_t tap) {
        if (window_.kernel[axis] == 1 && window_.stride[axis] == 1) return x;
        const std::int64_t after = (window_.kernel[axis] - 1 - tap) * window_.dilation[axis];
        const std::int64_t end = after > 0 ? -after : std::numeric_limits<std::int64_t>::max();
        return builder_.add(
            {"Slice",
             {x, integer(tap * window_.dilation[axis]), integer(end),
              integer(static_cast<std::int64_t>(axis) + 2), integer(window_.stride[axis])}});
    }

    std::vector<Operand> taps(const Operand& x, std::size_t axis) {
        std::vector<Operand> slices;
        for (std::int64_t tap = 0; tap < window_.kernel[axis]; ++tap) {
            slices.push_back(slice(x, axis, tap));
        }
        return slices;
    }

    Wire sliced(const Wire& wire) {
        if (!wire.column) return wire;
        return {slice(wire.value, window_.kernel.size() - 1, *wire.column), std::nullopt};
    }

    /// Wires are numbered column by column. An exchange within a column is done at full width, so
    /// it is one step for all the columns that have it: a 3x3 window sorts each column once.
    Operand by_network(const Operand& x) {
        std::vector<Operand> rows{x};
        for (std::size_t axis = 0; axis + 1 < window_.kernel.size(); ++axis) {
            std::vector<Operand> finer;
            for (const Operand& row : rows) {
                for (const Operand& tap : taps(row, axis)) finer.push_back(tap);
            }
            rows = std::move(finer);
        }
        std::vector<Wire> wires;
        for (std::int64_t column = 0; column < window_.kernel.back(); ++column) {
            for (const Operand& row : rows) wires.push_back({row, column});
        }
        for (const Exchange exchange : median_network(static_cast<int>(wires.size()))) {
            Wire& low = wires[exchange.low];
            Wire& high = wires[exchange.high];
            if (low.column != high.column) {
                low = sliced(low);
                high = sliced(high);
            }
            const std::vector<Operand> both{low.value, high.value};
            low.value = builder_.add({"Min", both});
            high.value = builder_.add({"Max", both});
        }
        return sliced(wires[(wires.size() - 1) / 2]).value;
    }

    /// Gathers each window on a new last axis, one spatial axis at a time.
    Operand by_top_k(const Operand& x) {
        Operand windows = builder_.add({"Unsqueeze", {x, integer(last_axis)}});
        for (std::size_t axis = 0; axis < window_.kernel.size(); ++axis) {
            windows = builder_.add({"Concat", taps(windows, axis), {{"axis", last_axis}}});
        }
        const Operand largest = largest_of_smallest(
            builder_, windows, integer((element_count(window_.kernel) + 1) / 2));
        return builder_.add({"Squeeze", {largest, integer(last_axis)}});
    }

    const Window& window_;
    Border border_;
    ExpansionBuilder builder_;
};

}  // namespace

Expansion expand_median(const MedianPool& pool) {
    const Shape& kernel = pool.window.kernel;
    place_window(pool.window, Shape(kernel.size() + 2, ample_side));
    median_side_limit.check(std::accumulate(kernel.begin(), kernel.end(), std::int64_t{0}));
    return MedianExpander(pool).expand();
}

Expansion expand_global_median() {
    ExpansionBuilder builder;
    const Operand x = Argument{0};
    const Operand planes = builder.add({"Reshape", {x, Literal{{0, 0, -1}}}});
    const Operand sizes = builder.add({"Shape", {planes}});
    const Operand count = builder.add({"Gather", {sizes, integer(2)}});
    const Operand half =
        builder.add({"Div", {builder.add({"Add", {count, integer(1)}}), integer(2)}});
    const Operand medians = largest_of_smallest(builder, planes, half);
    // The output has the input's rank. A 0 keeps the batch and the channels, and 1 makes the rest.
    const Operand shape = builder.add({"Shape", {x}});
    const Operand spatial = builder.add(
        {"Slice", {shape, integer(2), integer(std::numeric_limits<std::int64_t>::max())}});
    const Operand ones = builder.add({"Div", {spatial, spatial}});
    const Operand output = builder.add({"Concat", {Literal{{0, 0}}, ones}, {{"axis", 0}}});
    return builder.finish(builder.add({"Reshape", {medians, output}}));
}

}  // namespace espalier::onnx_format
