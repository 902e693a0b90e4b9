// Makes a float model a symmetric int8 one, in the form that ONNX calls QDQ.
//
// Each activation on the way to a layer with weights is rounded.
// What comes after the last such layer stays float: a detector's one output may hold both pixels
// and scores.
#pragma once

#include "export/histogram.h"
#include "graph/graph.h"

namespace espalier {

enum class Precision { none, int8 };
inline constexpr Names<Precision, 2> precision_names{{"none", "int8"}};

struct Quantization {
    Precision precision = Precision::none;
    /// A scale for each output channel of a weight, and not one for all of it.
    bool per_channel = true;
    bool power_of_two = false;
    std::int64_t calibration_samples = 512;

    bool operator==(const Quantization&) const = default;
};

/// The activations, inputs among them, whose values `quantize` needs to know. One that only moves
/// or picks the values of another, or that goes into a ReLU, shares its scale and is not listed.
std::vector<std::string> tensors_to_calibrate(const Graph& graph);

/// `graph` has its batch norms folded. A zero stays zero.
Graph quantize(Graph graph, const std::map<std::string, Histogram>& seen,
               const Quantization& settings);

}  // namespace espalier
