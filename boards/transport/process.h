// Runs another program, within a time limit.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "base/observer.h"

namespace espalier {

struct ProcessResult {
    /// As a shell gives it: 128 and the number of a signal, and 127 if there is no such program.
    int status = 0;
    bool timed_out = false;
    bool fell_silent = false;
    /// The last 64 MB of each.
    std::string out;
    std::string err;
};

/// The program reads `input`, and then its stdin stays open: that ends only when the time is up or
/// this process dies, which a program can watch for. If it outlasts that, its process group is
/// killed. With `close_input`, stdin ends after `input`. Throws DeviceError if its status is lost,
/// as it is while this process ignores SIGCHLD. If `observer` asks to stop, the time is up at once,
/// and it throws Interrupted. It is also up once the program has printed nothing for `silence_s`.
ProcessResult run_process(const std::vector<std::string>& arguments, double timeout_s,
                          std::string_view input = {}, bool close_input = false,
                          Observer& observer = unobserved, double silence_s = INFINITY);

/// The last few lines, each after a line break and an indent, for a message.
std::string quote_tail(std::string_view text);

}  // namespace espalier
