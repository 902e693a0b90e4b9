// The `host` board: checks a model's outputs on this machine's device, times it, and gives a
// verdict.
#pragma once

#include "boards/test_case.h"
#include "runtime/timing.h"

namespace espalier {

struct TimingRequest {
    /// A shape for each input in turn, for each timing. If there are none, the shapes that it was
    /// made with are timed.
    std::vector<Shape> shapes;
    std::optional<std::int64_t> runs;
    /// A limit on the 95th percentile, at every shape.
    std::optional<double> budget_ms;
    SessionOptions session;
};

struct ShapeResult {
    /// Of the first input.
    Shape shape;
    Timing timing;
    /// The `relative_error` of the worst output against the reference interpreter.
    double error = 0;
};

struct BoardResult {
    std::string name;
    std::string device;
    /// The device is a simulator, so its times say nothing about any hardware.
    bool emulated = false;
    std::optional<double> budget_ms;
    std::vector<ShapeResult> shapes;
    /// Why the verdict is a fail; empty if it is a pass.
    std::vector<std::string> failures;
};

/// The input shapes of each timing that `request` asks for. Throws InputError if one does not fit.
std::vector<std::vector<Shape>> shapes_to_time(const Graph& graph, const TimingRequest& request);

/// One for each of the `shapes_to_time`.
std::vector<TestCase> test_cases(const Graph& graph, const TimingRequest& request);

BoardResult time_on_host(Device& device, const Graph& graph, const std::vector<TestCase>& cases,
                         const TimingRequest& request);

}  // namespace espalier
