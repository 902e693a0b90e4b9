// Models whose values are whole multiples of a scale. A graph holds them as floats.
#pragma once

#include <limits>
#include <optional>

#include "graph/graph.h"

namespace espalier {

/// Up to this, an integer can be told again from its product with a scale in float.
inline constexpr std::int32_t largest_bias_level = 1 << 22;

/// x86 without VNNI multiplies unsigned bytes by signed ones, and adds the products in pairs, in 16
/// bits. Weights up to this cannot overflow that: 2 * 255 * 64 < 2^15.
inline constexpr int largest_safe_weight_level = 64;

/// The values from `low` to `high`, which may be infinite.
struct Bounds {
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();

    bool operator==(const Bounds&) const = default;
};

/// The values that a rounded activation can take: scale * (byte - zero_point), for each unsigned
/// byte. Signed bytes are the same grid, with 128 taken from both the byte and the zero point.
struct ByteGrid {
    static constexpr int highest_byte = 255;
    /// The zero point that is 0 in signed bytes.
    static constexpr int centre = 128;

    float scale = 1;
    int zero_point = centre;

    bool is_symmetric() const { return zero_point == centre; }

    Bounds bounds() const {
        return {scale * static_cast<float>(-zero_point),
                scale * static_cast<float>(highest_byte - zero_point)};
    }

    /// The nearest, and the zero point for NaN.
    std::uint8_t byte_of(float value) const;
    float value_of(int byte) const { return scale * static_cast<float>(byte - zero_point); }

    /// Whether clamping to `clamp` before rounding would change nothing.
    bool implies(const Bounds& clamp) const;

    Unary rounding() const { return {Unary::quantize, scale, static_cast<float>(-zero_point)}; }

    bool operator==(const ByteGrid&) const = default;
};

/// Whether it is a `Unary::quantize`.
bool rounds(const Node& node);

/// Of a `Unary::quantize`.
ByteGrid grid_of(const Unary& rounding);

/// What a ReLU or a Clip lets through; nothing for other layers.
std::optional<Bounds> clamp_of(const Node& node);

/// Whether each value that the node makes is one of its input's, or 0.
bool keeps_values(const Node& node);

/// `wanted`, lengthened until no node and no tensor has that name.
std::string unused_layer_name(const Graph& graph, std::string wanted);

bool is_quantized(const Graph& graph);

/// The integers that input `input` of a layer with weights stands for, if it has `scales`, each
/// value is a multiple of its own, and they fit: a weight's into bytes, with a zero point for
/// each scale.
std::optional<Tensor> levels_of(const Graph& graph, const Node& layer, std::size_t input);

/// Forgets the `scales` that have no `levels_of`, as after a rewrite.
void drop_stale_scales(Graph& graph);

/// Rounding also clips, and a file may leave out a ReLU or a Clip that its grid implies. This puts
/// a Clip before each rounding that is `chosen`, unless its input is known to stay on the grid's
/// range. A clamp that is already there is tightened instead.
Graph with_explicit_clipping(Graph graph, bool (*chosen)(const Node&));

/// The same weights as plain floats. No activation is rounded, and each is still clipped.
Graph without_quantization(Graph graph);

}  // namespace espalier
