// An earlier timing, which a later one must not be slower than.
#pragma once

#include <filesystem>

#include "runtime/timing.h"

namespace espalier {

struct Baseline {
    std::string file;
    std::string device;
    std::map<Shape, Latency> shapes;
    /// The least slowing that counts, as a fraction.
    double tolerance = 0.1;

    /// Throws InputError if it has no time at that shape.
    const Latency& at(const Shape& shape) const;

    /// The slowest median that is within the noise: the tolerance, or the baseline's own spread.
    double most_ms(const Shape& shape) const;
};

/// From what `time --json` printed, or from the entry for `board` in a run's report.json. Throws
/// InputError.
Baseline read_baseline(const std::filesystem::path& file, std::string_view board);

}  // namespace espalier
