// How slow work says what it is doing, and learns that it is to stop.
#pragma once

#include <string>

#include "base/error.h"

namespace espalier {

/// It is called only on the thread that the work was started on. Whatever is not overridden is
/// passed over.
class Observer {
public:
    virtual ~Observer() = default;

    virtual void note(const std::string&) {}
    virtual void warn(const std::string&) {}

    /// Asked often, so it must be quick. Once it is true, it must stay so.
    virtual bool stop_requested() { return false; }

    /// The work calls this wherever it can stop with no file half written.
    void throw_if_stopped() {
        if (stop_requested()) throw Interrupted("interrupted");
    }
};

/// For work that is to say nothing, and to run to its end.
inline Observer unobserved;

}  // namespace espalier
