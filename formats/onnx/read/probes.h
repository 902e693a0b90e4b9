// Probes: a few input shapes that a file is read at, all at once. How a size differs between them
// shows whether it is fixed, or follows the batch or a size that the file leaves free.
#pragma once

#include <array>
#include <optional>

#include "graph/operators/operators.h"

namespace espalier::onnx_format {

/// The first probe is the model's own input, and the second has twice its batch. The others have
/// larger free sizes: multiples that differ by axis, then one over and one under a multiple.
inline constexpr std::size_t probe_count = 5;
inline constexpr std::size_t own_probe = 0;
inline constexpr std::size_t batch_probe = 1;

/// A tensor's shape at each probe that the layers before it accept, which the first always is.
struct ProbedShape {
    std::array<std::optional<Shape>, probe_count> at;

    const Shape& own() const { return *at[own_probe]; }

    /// Whether the size on `axis` follows a free size.
    bool is_free(std::size_t axis) const;
};

ProbedShape same_at_every_probe(const Shape& shape);

/// `declared` says which of the sizes in `own` are free.
ProbedShape probe_input(const Shape& own, const Shape& declared, bool has_batch);

/// Empty where `output_shape` would throw.
std::optional<Shape> output_if_it_fits(const Operator& op, const std::vector<Shape>& inputs);

/// Throws InputError if the inputs do not fit at the first probe.
ProbedShape probe_output(const Operator& op, const std::vector<ProbedShape>& inputs);

}  // namespace espalier::onnx_format
