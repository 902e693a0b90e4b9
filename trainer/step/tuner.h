// Chooses, by measurement, between our fused kernels and the library's GEMM.
#pragma once

#include <functional>
#include <set>

#include "graph/graph.h"
#include "kernels_cl/train/conv/tuning.h"

namespace espalier {

class Device;

struct PassTrial {
    std::string layer;
    std::int64_t batch;
    Pass pass;
    /// The best of several runs, of each method that the device has room for.
    std::map<ConvMethod, double> ms;
    ConvMethod chosen;
};

/// Times each pass of the graph's layers for which the device has two methods, and records the
/// faster in `tuning`. Work that is in `done` is not timed again; it is added to that. Throws
/// CheckFailure if the two give different results.
std::vector<PassTrial> tune_layers(Device& device, const Graph& graph,
                                   const std::vector<Shape>& inputs, std::set<std::string>& done,
                                   TrainingTuning& tuning,
                                   const std::function<void(const std::string&)>& begin_layer);

}  // namespace espalier
