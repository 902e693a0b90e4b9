// Holds a measurement to its limits.
#pragma once

#include "boards/profile.h"
#include "boards/runner/check.h"
#include "boards/runner/measure.h"
#include "boards/verdict/baseline.h"

namespace espalier {

struct BoardResult {
    std::string name;
    std::string host;
    /// The processor that ran the model.
    std::string device;
    /// Its times, if any, say nothing about any hardware.
    bool emulated = false;

    Limits limits;
    Measurement measured;
    std::vector<Check> checks;
    /// What the user should know, and that fails nothing.
    std::vector<std::string> warnings;

    /// "rk3588 at NAME".
    std::string label() const { return host.empty() ? name : name + " at " + host; }

    /// The details of the checks that failed.
    std::vector<std::string> failures() const;

    /// Nothing for a board whose file was only written: it has not failed, and cannot have passed.
    std::optional<bool> passed() const;
};

/// The limits are the profile's.
BoardResult judge(Measurement measurement, const Target& target,
                  const std::optional<Baseline>& baseline = {});

}  // namespace espalier
