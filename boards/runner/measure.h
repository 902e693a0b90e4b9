// Checks and times a pack on this machine. It gives figures; verdict.h judges them.
#pragma once

#include "boards/runner/sensors.h"
#include "runtime/engine_choice.h"
#include "runtime/pack/pack.h"
#include "runtime/timing.h"
#include "runtime/tuner.h"

namespace espalier {

struct MeasureOptions {
    RunCount count;
    bool tune = false;
    /// As in `SessionOptions`.
    bool skip_zeros = true;
    double tune_seconds = default_tuning_seconds;
};

struct ShapeResult {
    /// Of the first input.
    Shape shape;
    Timing timing;
    /// Of the timing.
    Sensors before, after;
};

struct Measurement {
    EngineKind engine = EngineKind::native;
    /// Set if that `has_kernels`.
    std::optional<DeviceInfo> device;
    /// Why there is none, for `EngineKind::reference`.
    std::string no_device_because;
    std::string architecture;
    /// Its `model_identity`.
    std::string model;
    std::uint64_t model_bytes = 0;
    bool skips_zeros = true;
    std::vector<ShapeResult> shapes;
    /// The most that the device's buffers took at once; with no device, `process_bytes`.
    std::optional<std::int64_t> memory_bytes;
    std::optional<std::int64_t> process_bytes;
    /// Set if it was measured now.
    Tuning tuning;
    /// Of how the host came by it. They are no part of the runner's report.
    std::vector<std::string> warnings;

    bool has_layer_times() const {
        return has_kernels(engine) && shapes.at(0).timing.latency.runs > 0;
    }
};

struct Measurements {
    Measurement model;
    /// Of the model that took turns with it.
    std::optional<Measurement> dense;
};

/// That of this program: x86_64, aarch64, armhf, or "other".
std::string_view own_architecture();

/// A `dense` pack, with tests of the same shapes, runs on dense kernels and is timed in turns with
/// the other. Throws InputError if the device has no room for both.
Measurements measure_on(Engine& engine, Pack pack, const MeasureOptions& options,
                        std::optional<Pack> dense = {}, const Notify& notify = quietly);

/// Checks the outputs of the reference interpreter, and times nothing.
Measurement check_without_device(const Pack& pack, std::string because,
                                 const Notify& notify = quietly);

}  // namespace espalier
