// Work that is ready for an engine's queue.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace espalier {

/// Work with its arguments bound, to be queued any number of times. It keeps its buffers alive, and
/// must not outlive its engine.
struct Launch {
    std::string name;
    std::function<void()> enqueue;
};

inline Launch renamed(std::string name, Launch launch) {
    return {std::move(name), std::move(launch.enqueue)};
}

/// One launch that queues `parts` in order.
inline Launch in_sequence(std::string name, std::vector<Launch> parts) {
    return {std::move(name), [parts = std::move(parts)] {
                for (const Launch& part : parts) part.enqueue();
            }};
}

/// When a launch's first kernel started, from the start of the first launch, and the time in its
/// kernels.
struct Interval {
    double start_ms = 0;
    double ms = 0;
};

}  // namespace espalier
