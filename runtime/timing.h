// Times sessions. A timed run starts with its inputs on the host, and ends with its outputs there.
#pragma once

#include <optional>

#include "graph/reference/reference.h"
#include "runtime/notify.h"
#include "runtime/session.h"

namespace espalier {

/// With no runs, nothing was timed.
struct Latency {
    std::int64_t runs = 0;
    double p50_ms = 0;
    double p95_ms = 0;
    double p99_ms = 0;
    double max_ms = 0;
    /// The median of the last third of the runs over that of the first, less one.
    double drift = 0;
    /// Whether that is a tenth or more, with the middle halves of the two apart.
    bool drifted = false;
};

struct Timing {
    /// Includes compiling and binding the kernels, and is no part of the other figures.
    double first_ms = 0;
    /// That part of it.
    double compile_ms = 0;
    Latency latency;
    /// Each layer's median time on the device.
    std::vector<LayerTime> layers;
    /// The layers of one run, as they fell.
    std::vector<LayerTime> trace;
    ActivationMemory memory;
    /// The `Discrepancy` of the first run or the last, whichever is worse.
    double error = 0;
    std::optional<std::string> error_layer;
    /// Its limit. A saved report may have none.
    std::optional<double> tolerance;

    double allowed_error() const { return tolerance.value_or(reference_tolerance); }
};

inline constexpr std::int64_t most_runs = 1'000'000;

/// With neither, there are as many runs as fit in a second, from 20 to 1000.
struct RunCount {
    std::optional<std::int64_t> runs;
    std::optional<double> seconds;
};

/// The nearest-rank percentile: the least sample with at least `percent` of them at or below it.
double percentile(std::vector<double> samples, int percent);

/// `samples` are in milliseconds, in the order in which they were taken.
Latency latency_of(const std::vector<double>& samples);

/// Runs a model once, and returns the milliseconds that it took.
using TimedRun = std::function<double()>;

/// The models take turns, a run each, so that a busy spell falls on all alike. `count` is for each.
std::vector<Latency> time_in_turns(const std::vector<TimedRun>& models, RunCount count,
                                   const Notify& notify = quietly);

/// Each layer's median time in each session, on its last inputs. They take turns too.
std::vector<std::vector<LayerTime>> median_layer_times(const std::vector<Session*>& sessions);

}  // namespace espalier
