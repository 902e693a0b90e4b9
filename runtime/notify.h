// How slow work says what it is doing.
#pragma once

#include <functional>
#include <string>

#include "base/stopwatch.h"

namespace espalier {

/// Tells the user of something slow.
using Notify = std::function<void(const std::string&)>;

inline void quietly(const std::string&) {}

/// For work that reports each of its steps: passes one on every few seconds, and none if the work
/// is soon over.
inline Notify now_and_then(Notify notify) {
    return [notify = std::move(notify), quiet = Stopwatch()](const std::string& text) mutable {
        constexpr double interval_s = 3;
        if (quiet.seconds() < interval_s) return;
        notify(text);
        quiet = {};
    };
}

}  // namespace espalier
