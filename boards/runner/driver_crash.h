// A driver runs inside our process, so its crash is ours. These say whose it was, or outlive it.
#pragma once

#include <vector>

#include "base/observer.h"
#include "runtime/notify.h"

namespace espalier {

/// From now on, a crash while the driver builds a program ends the process with status 3 and an
/// error that names the program. `as_result` may turn that message into text for stdout. It sets
/// signal handlers, so it is for `main` to call.
void explain_compiler_crashes(std::string (*as_result)(const std::string& message) = nullptr);

struct ChildOutput {
    std::vector<std::string> lines;
    /// "Segmentation fault" or "exit status 1"; empty if the work returned.
    std::string crash;
};

/// Runs `work` in a copy of this process, and gathers the lines that it sends. PoCL does not
/// survive `fork`, so this process must not have used OpenCL. Throws DeviceError. If `observer`
/// asks to stop, it kills the copy and throws Interrupted.
ChildOutput run_in_child(const std::function<void(const Notify& send)>& work,
                         Observer& observer = unobserved);

}  // namespace espalier
