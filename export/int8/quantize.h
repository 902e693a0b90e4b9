// Makes a float model an int8 one, in the form that ONNX calls QDQ. docs/reference/int8.md has the
// method.
//
// Each activation on the way to a layer with weights is rounded, and so is each convolution's
// output. What comes after that stays float: a detector's one output may hold both pixels and
// scores.
#pragma once

#include <set>

#include "graph/graph.h"

namespace espalier {

class Observations;

enum class Precision { none, int8 };
inline constexpr Names<Precision, 2> precision_names{{"none", "int8"}};

struct Quantization {
    Precision precision = Precision::none;
    /// A scale for each output channel of a weight, and not one for all of it.
    bool per_channel = true;
    bool power_of_two = false;
    /// Every activation's zero point is the middle byte.
    bool symmetric = false;
    /// 7 keeps to `largest_safe_weight_level`; 8 goes up to 127.
    std::int64_t weight_bits = 7;
    std::int64_t calibration_samples = 512;
    /// Whether the layers that cannot bear int8 stay in floats.
    bool float_layers = true;
    /// Names or globs of layers that stay in floats whatever they bear.
    std::vector<std::string> exclude;

    bool operator==(const Quantization&) const = default;
};

/// `graph` is the one that was `seen`. A zero stays zero. With nothing seen, the scales are made
/// up. The tensors that are `unrounded`, among `RoundedTensors::sources`, stay in floats, and so do
/// the layers that read them.
Graph quantize(Graph graph, const Observations& seen, const Quantization& settings,
               const std::set<std::string>& unrounded = {});

}  // namespace espalier
