// Runs a float model on data, to make an int8 one of it.
#pragma once

#include "base/observer.h"
#include "data/batches/dataset.h"
#include "engine/engine.h"
#include "export/int8/quantize.h"

namespace espalier {

/// `source` has its batch norms folded. Throws InputError if an activation is not finite.
Graph calibrate_and_quantize(Engine& engine, const Graph& source, const Dataset& data,
                             const Quantization& settings, Observer& observer);

/// The `Distortion` from rounding one tensor alone, with the layers that read it.
struct RoundingHarm {
    double distortion = 0;
    std::vector<std::string> layers;
};

std::vector<RoundingHarm> rounding_harms(Engine& engine, const Graph& source, const Dataset& data,
                                         const Quantization& settings, Observer& observer);

/// If some of its layers are in floats.
void warn_of_float_layers(const Graph& int8, Observer& observer);

/// The same layers with made-up scales, which take the same time to run.
Graph quantize_for_timing(Graph graph, const Quantization& settings);

}  // namespace espalier
