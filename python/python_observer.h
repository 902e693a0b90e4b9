// Passes a command's progress to a Python object, and Python's exceptions and Ctrl-C back.
#pragma once

#include <nanobind/nanobind.h>

#include "base/stopwatch.h"
#include "pipeline/command_observer.h"

namespace espalier {

/// It is made and destroyed with the GIL, and called without it.
class PythonObserver final : public CommandObserver {
public:
    /// `listener` is a `Listener` of _progress.py.
    explicit PythonObserver(nanobind::object listener) : listener_(std::move(listener)) {}

    void note(const std::string& text) override;
    void warn(const std::string& text) override;
    void iteration_done(const IterationReport& report) override;
    bool stop_requested() override;
    std::optional<double> own_score(const std::filesystem::path& model) override;

    /// Throws the exception that stopped the command, if one did. It needs the GIL.
    void rethrow() const;

private:
    /// An exception cannot unwind a command at just any point, so it is kept, and asks for a stop.
    void call(const std::function<void()>& work);

    nanobind::object listener_;
    std::exception_ptr raised_;
    Stopwatch since_signals_;
};

}  // namespace espalier
