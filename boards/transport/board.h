// A board that runs Espalier's own runtime, through the runner.
#pragma once

#include "boards/runner/report.h"
#include "boards/transport/shell.h"

namespace espalier {

/// Whether the work can be done in this process, on the device that it opens anyway.
bool runs_in_process(const Profile& profile);

/// Each method throws DeviceError if the board or the runner fails, and passes the runner's own
/// errors on.
class Board {
public:
    /// Reaches the board, and puts the runner there. The references must outlive it.
    Board(const Target& target, Observer& observer);

    /// As `measure_on`. `dense` may be null.
    Measurements measure(const Pack& pack, const MeasureOptions& options, const Pack* dense) const;
    Selftest selftest() const;
    std::vector<DeviceInfo> devices() const;

    /// Starts the runner, and looks for the profile's device. Throws NoOpenCl if there is none at
    /// all.
    void try_device() const;

private:
    RunnerReport ask(std::vector<std::string> request, double extra_s = 0) const;
    template <class Part>
    Part part_of(const RunnerReport& report, std::optional<Part> RunnerReport::*part) const;

    const Profile& profile_;
    Shell shell_;
    /// The runner, after any emulator.
    std::vector<std::string> command_;
    /// The runner, if the board had a copy already, which may have been damaged since.
    std::string spare_runner_;
};

}  // namespace espalier
