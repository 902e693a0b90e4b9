// The layers of an int8 model that compute in integers. reference/integers.h says what they give.
//
// A level is a byte less its grid's zero point. Only layers that add values up are listed here. Any
// other picks among its inputs or is a function of one, and means the same in bytes as in floats.
#pragma once

#include "graph/operators/axes.h"
#include "graph/quantization.h"

namespace espalier {

/// A layer with weights, an addition, a global average or a blend; with the clamps and the rounding
/// that follow it.
struct IntegerLayer {
    const Node* node = nullptr;
    std::vector<const Node*> ending;
    /// Of each activation that it reads.
    std::vector<ByteGrid> inputs;
    /// A layer with weights may have none, and no ending. It then makes floats.
    std::optional<ByteGrid> grid;
    /// The levels that it may give.
    Bounds limits;
};

/// It points into the graph.
struct IntegerLayers {
    /// Of each tensor whose values are known to lie on one.
    std::map<std::string, ByteGrid> grids;
    /// By the tensor that each makes. There are none unless one has weights.
    std::map<std::string, IntegerLayer> layers;
    /// For each other layer with weights, by name, if the model is int8.
    std::map<std::string, std::string> floats_because;
};

IntegerLayers find_integer_layers(const Graph& graph);

/// No compiler can fuse this with an addition, which would round otherwise.
inline float rounded_product(float a, float b) {
    const volatile float product = a * b;
    return product;
}

/// For each output channel of a layer with weights. With S the sum of the products of levels, it
/// makes float(S + bias) * scale + offset: its float, or what is rounded to its level.
struct Rescaling {
    /// Whole numbers.
    std::vector<float> biases;
    std::vector<float> scales;
    /// What is left of a bias that is not whole.
    std::vector<float> offsets;
};

Rescaling rescaling_of(const Graph& graph, const IntegerLayer& layer);

/// Whether it is an average pool or a linear resize.
bool blends(const Node& node);

/// What such a node does along one axis of its input.
AxisTaps blend_taps(const Node& node, std::size_t axis, const Shape& input);

/// For an addition, a blend, or a global average of `count` values: what the levels of one input
/// are multiplied by.
float level_factor(const IntegerLayer& layer, std::size_t input, std::int64_t count = 1);

}  // namespace espalier
