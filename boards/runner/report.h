// What the runner prints: one line of JSON, which users may keep and judge later.
#pragma once

#include "base/status.h"
#include "boards/runner/measure.h"
#include "boards/runner/selftest.h"

namespace espalier {

/// One part is set, and `dense` only beside a `measurement`.
struct RunnerReport {
    std::optional<Measurement> measurement;
    std::optional<Selftest> selftest;
    std::optional<std::vector<DeviceInfo>> devices;
    /// As the cache folder keeps it.
    std::optional<Tuning> tuning;
    std::optional<Failure> failure;
    /// Of the pack that was timed in turns with the other.
    std::optional<Measurement> dense;
};

std::string format_report(const RunnerReport& report);

/// What the runner says on stderr before it starts work.
inline constexpr std::string_view started_line = "espalier-runner is at work";

/// Whether a log ends with a run that printed no report, so that any report in it is an older
/// run's.
bool ends_unfinished(std::string_view text);

/// The last report in `text`, which may be a whole terminal's log; nothing if there is none. Throws
/// InputError if it is damaged or from a later release.
std::optional<RunnerReport> find_report(std::string_view text);

}  // namespace espalier
