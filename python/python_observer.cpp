#include "python/python_observer.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

namespace espalier {
namespace {

/// Names come from users' files, and need not be UTF-8.
nanobind::object as_text(const std::string& text) {
    return nanobind::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

}  // namespace

void PythonObserver::call(const std::function<void()>& work) {
    if (raised_) return;
    const nanobind::gil_scoped_acquire gil;
    try {
        work();
    } catch (const nanobind::python_error&) {
        raised_ = std::current_exception();
    }
}

void PythonObserver::note(const std::string& text) {
    call([&] { listener_.attr("note")(as_text(text)); });
}

void PythonObserver::warn(const std::string& text) {
    call([&] { listener_.attr("warn")(as_text(text)); });
}

void PythonObserver::iteration_done(const IterationReport& report) {
    call([&] {
        listener_.attr("advance")(as_text(report.stage.settings.name), report.iteration,
                                  report.stage.iterations);
    });
}

bool PythonObserver::stop_requested() {
    constexpr double seconds_between_looks = 0.05;
    if (since_signals_.seconds() > seconds_between_looks) {
        call([] {
            if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
        });
        since_signals_ = {};
    }
    return raised_ != nullptr;
}

std::optional<double> PythonObserver::own_score(const std::filesystem::path& model) {
    std::optional<double> score;
    call([&] { score = nanobind::cast<std::optional<double>>(listener_.attr("score")(model)); });
    throw_if_stopped();
    return score;
}

void PythonObserver::rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
}

}  // namespace espalier
