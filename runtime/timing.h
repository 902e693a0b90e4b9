// Times a session. A timed run starts with its inputs on the host, and ends with its outputs there.
#pragma once

#include <optional>

#include "runtime/session.h"

namespace espalier {

struct Timing {
    /// Includes compiling and binding the kernels, and is no part of the other figures.
    double first_ms = 0;
    std::int64_t runs = 0;
    double p50_ms = 0;
    double p95_ms = 0;
    double p99_ms = 0;
    double max_ms = 0;
    /// Each layer's median time on the device.
    std::vector<LayerTime> layers;
    /// The layers of one run, as they fell.
    std::vector<LayerTime> trace;
    ActivationMemory memory;
    /// Those of the first run, for the caller to check.
    std::vector<Tensor> outputs;
};

/// The nearest-rank percentile: the least sample with at least `percent` of them at or below it.
double percentile(std::vector<double> samples, int percent);

/// Without `runs`, it makes as many as fit in a second, from 20 to 1000.
Timing time_session(Session& session, const std::vector<Tensor>& inputs,
                    std::optional<std::int64_t> runs);

}  // namespace espalier
