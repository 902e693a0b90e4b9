// The commands that work with a board: time, selftest, devices and boards.
#pragma once

#include "boards/runner/selftest.h"
#include "boards/verdict/verdict.h"
#include "pipeline/commands/outcome.h"
#include "pipeline/commands/request.h"

namespace espalier {

struct TimeRequest {
    /// Its path may be empty with `from`.
    ModelRequest model;
    BoardRequest board;
    /// To time: one for each input in turn, and then again for each further size.
    std::vector<std::string> shapes;
    std::optional<std::int64_t> runs;
    std::optional<double> seconds;
    bool tune = false;
    std::optional<double> tune_seconds;
    std::optional<std::string> command;
    std::optional<std::string> from;

    std::optional<double> budget_ms;
    std::optional<std::string> max_memory;
    std::optional<std::string> max_file_size;
    std::optional<std::string> baseline;
    std::optional<double> tolerance_percent;

    std::optional<std::string> junit;
    std::optional<std::string> trace;
};

struct TimeOutcome {
    BoardResult board;
    /// Also if `junit` or `trace` could not be written.
    std::optional<Failure> failure;
};

/// Checks a model's outputs on a board, times it, and holds it to its limits.
TimeOutcome time_command(const TimeRequest& request, CommandObserver& observer);
std::string json_of(const TimeOutcome& outcome);

struct SelftestRequest {
    BoardRequest board;
    std::optional<std::string> junit;
};

struct SelftestOutcome {
    std::string board;
    Selftest selftest;
    std::optional<Failure> failure;
};

/// Checks every kernel against the reference. For this machine the cases run in a copy of the
/// process, which must therefore not have used OpenCL yet.
SelftestOutcome selftest_command(const SelftestRequest& request, CommandObserver& observer);
std::string json_of(const SelftestOutcome& outcome);

struct DevicesRequest {
    BoardRequest board;
};

struct DevicesOutcome {
    std::vector<DeviceInfo> devices;
    /// The index of the one that would be used, if any would.
    std::optional<int> chosen;
};

DevicesOutcome devices_command(const DevicesRequest& request, CommandObserver& observer);
std::string json_of(const DevicesOutcome& outcome);

struct BoardsRequest {
    /// Unset for all the shipped profiles.
    std::optional<std::string> board;
};

struct BoardsOutcome {
    std::vector<Profile> profiles;
    /// Of the one that was asked for.
    std::optional<std::string> yaml;
};

BoardsOutcome boards_command(const BoardsRequest& request, CommandObserver& observer);
std::string json_of(const BoardsOutcome& outcome);

}  // namespace espalier
