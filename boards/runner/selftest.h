// Every inference kernel against the reference interpreter, on this machine's device.
#pragma once

#include "base/observer.h"
#include "boards/runner/check.h"
#include "runtime/engine_choice.h"
#include "runtime/session.h"

namespace espalier {

struct SelftestResult {
    std::string name;
    std::string op;
    Shape shape;
    std::vector<std::string> kernels;
    /// The element that is furthest out, with its expected and actual values; or the driver's
    /// error. Empty for a pass.
    std::string failure;
    /// How the process ended, if the driver took it down.
    std::optional<std::string> crash;
};

/// A small input's time, then a large one's, and then the small one's again.
struct SizeOrder {
    double small_ms = 0;
    double large_ms = 0;
    double small_again_ms = 0;

    /// The fault that this looks for makes it several times slower, and noise does not.
    bool passed() const { return small_again_ms <= 2 * small_ms; }
};

struct Selftest {
    /// With none, only the reference interpreter was tested, on the cases with known answers.
    std::optional<DeviceInfo> device;
    std::vector<SelftestResult> cases;
    std::optional<SizeOrder> sizes;

    std::vector<Check> checks() const;

    /// Each check that failed, by its name and its detail.
    std::vector<std::string> failures() const;

    /// Throws DeviceError if the driver crashed, and CheckFailure for any other failure.
    void throw_if_failed() const;
};

/// On the device of the `choice`. The cases run in a child process, and after a crash the
/// rest run in another; so this process must not have used OpenCL.
Selftest run_selftest(const EngineChoice& choice, Observer& observer = unobserved);

/// Only the cases with known answers, on the reference interpreter.
Selftest run_reference_selftest();

}  // namespace espalier
