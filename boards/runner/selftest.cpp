#include "boards/runner/selftest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/stopwatch.h"
#include "boards/runner/driver_crash.h"
#include "boards/runner/report.h"
#include "boards/runner/selftest_cases.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "runtime/open_engine.h"

namespace espalier {
namespace {

/// The cases in halves have few layers, so they are held closer than a model is.
constexpr double few_half_roundings = 4e-3;

std::string describe_difference(const Tensor& actual, const Tensor& expected,
                                double tolerance = reference_tolerance) {
    if (relative_error(actual, expected) <= tolerance) return {};
    const auto distance = [&](std::size_t i) {
        const float difference = std::abs(actual.values.at(i) - expected.values[i]);
        return std::isnan(difference) ? INFINITY : difference;
    };
    std::size_t worst = 0;
    for (std::size_t i = 0; i < expected.values.size(); ++i)
        worst = distance(i) > distance(worst) ? i : worst;
    Shape place = expected.shape;
    auto rest = static_cast<std::int64_t>(worst);
    for (auto size = place.rbegin(); size != place.rend(); ++size)
        rest /= std::exchange(*size, rest % *size);
    return fmt::format("at [{}] expected {}, and got {}", fmt::join(place, ", "),
                       expected.values[worst], actual.values[worst]);
}

/// What the child is doing, for when it says no more. Its other lines are reports.
constexpr std::string_view compiling_step = "compiling ";
constexpr std::string_view running_step = "running";

/// The check of sizes comes after the last case.
SelftestResult begin_result(const std::vector<SelftestCase>& cases, std::size_t index) {
    if (index == cases.size()) return {"small, large, small", "Conv", {1, 3, 512, 512}};
    const SelftestCase& test = cases[index];
    return {test.name, std::string(type_name(test.graph.nodes[0].op)), test.inputs[0].shape};
}

void run_case(Engine& engine, const SelftestCase& test, SelftestResult& result,
              const Notify& send) {
    SessionOptions options;
    if (test.schedule)
        options.tuning = {{tuning_name(engine.info()), "conv", test.inputs[0].shape, *test.schedule,
                           engine.info().driver}};
    Session session(engine, test.graph, options);
    session.prepare(shapes_of(test.inputs));
    send(std::string(running_step));
    // The native engine copies the tensors of a first run, and works on those of later ones.
    std::vector<Tensor> zeros = test.inputs;
    for (Tensor& input : zeros) std::ranges::fill(input.values, 0.0F);
    std::vector<Tensor> outputs = session.run(zeros);
    session.run(test.inputs, outputs);
    for (const LayerTime& layer : session.profile()) result.kernels.push_back(layer.kernel);
    const Tensor expected = test.known ? *test.known : run_reference(test.graph, test.inputs)[0];
    result.failure = describe_difference(
        outputs[0], expected, session.runs_in_halves() ? few_half_roundings : reference_tolerance);
    if (test.exact && result.failure.empty() && outputs[0] != expected)
        result.failure = "its outputs are close to the reference's, and should be equal";
}

/// The least of many runs, since other work on the machine can only add to a time.
SizeOrder time_sizes_in_order(Engine& engine, const Notify& send) {
    const Conv same{uniform_window(2, 3, 1, 1)};
    Session session(
        engine,
        GraphBuilder({1, 3, 16, 16}, 1).conv("first", 8, same).conv("second", 8, same).finish());
    const auto least_ms = [&](std::int64_t side, double seconds) {
        const std::vector inputs{filled({1, 3, side, side}, 1)};
        session.prepare(shapes_of(inputs));
        send(std::string(running_step));
        std::vector<Tensor> outputs = session.run(inputs);
        double least = INFINITY;
        for (const Stopwatch all; all.seconds() < seconds;) {
            const Stopwatch one;
            session.run(inputs, outputs);
            least = std::min(least, one.milliseconds());
        }
        return least;
    };
    SizeOrder times{least_ms(16, 0.1), least_ms(512, 0.1), least_ms(16, 0.3)};
    if (!times.passed())
        times.small_again_ms = least_ms(16, 5);  // The fault lasts, and a busy spell ends.
    return times;
}

bool is_left_out(const SelftestCase& test, Engine& engine) {
    return (test.exact && engine.integers() == nullptr) ||
           (test.only_native && !is_native(engine.info()));
}

/// Sends a report with the device, and then one for each case from `first`.
void test_from(std::size_t first, const std::vector<SelftestCase>& cases,
               const EngineChoice& choice, const Notify& send) try {
    const std::unique_ptr<Engine> opened = open_engine(choice);
    Engine& engine = *opened;
    engine.before_binding([&](const char* kernel) { send(std::string(compiling_step) + kernel); });
    send(format_report({.selftest = Selftest{engine.info()}}));
    for (std::size_t i = first; i <= cases.size(); ++i) {
        Selftest part;
        if (i < cases.size() && is_left_out(cases[i], engine)) {
            send(format_report({.selftest = part}));
            continue;
        }
        SelftestResult result = begin_result(cases, i);
        try {
            if (i < cases.size()) {
                run_case(engine, cases[i], result, send);
            } else if (!is_simulated(engine.info())) {
                part.sizes = time_sizes_in_order(engine, send);
            }
        } catch (const Error& error) {
            result.failure = error.what();
        }
        if (i < cases.size() || !result.failure.empty()) part.cases = {result};
        send(format_report({.selftest = part}));
    }
} catch (const std::exception&) {
    send(format_report({.failure = current_failure()}));
}

/// Adds what one child did, from the case `first`, and returns the first case that is left.
std::size_t take_results(const ChildOutput& output, const std::vector<SelftestCase>& cases,
                         std::size_t first, Selftest& selftest) {
    std::optional<std::size_t> next;
    std::vector<std::string> kernels;
    bool running = false;
    for (const std::string& line : output.lines) {
        if (line.starts_with(compiling_step) || line == running_step) {
            running = line == running_step;
            if (!running) {
                const std::string kernel = line.substr(compiling_step.size());
                std::erase(kernels, kernel);
                kernels.push_back(kernel);
            }
        } else if (const std::optional<RunnerReport> report = find_report(line)) {
            if (report->failure && report->failure->status == Status::bad_input)
                throw InputError("{}", report->failure->message);
            if (!report->selftest)
                throw DeviceError("{}", report->failure.value_or(Failure{}).message);
            const Selftest& part = *report->selftest;
            if (part.device) selftest.device = part.device;
            selftest.cases.insert(selftest.cases.end(), part.cases.begin(), part.cases.end());
            selftest.sizes = part.sizes;
            next = next ? *next + 1 : first;
            kernels.clear();
        }
    }
    if (!next) {
        throw DeviceError(
            "the OpenCL driver crashed as it started ({})\n  check it with clinfo, or install "
            "another",
            output.crash);
    }
    if (output.crash.empty()) return *next;
    SelftestResult& result =
        selftest.cases.emplace_back(begin_result(cases, std::min(*next, cases.size())));
    result.crash = output.crash;
    result.kernels = running || kernels.empty() ? kernels : std::vector{kernels.back()};
    result.failure = fmt::format("the driver crashed ({})", output.crash);
    if (!kernels.empty())
        result.failure += fmt::format(" while {} the kernel {}", running ? "running" : "compiling",
                                      fmt::join(result.kernels, " or "));
    return *next + 1;
}

}  // namespace

std::vector<Check> Selftest::checks() const {
    std::vector<Check> all;
    for (const SelftestResult& result : cases) {
        all.push_back(
            {fmt::format("{} on {} ({}{}{})", result.op, format_shape(result.shape), result.name,
                         result.kernels.empty() ? "" : "; ", fmt::join(result.kernels, ", ")),
             result.failure.empty(), result.failure});
    }
    if (sizes) {
        all.push_back({"small, large, small", sizes->passed(),
                       fmt::format("16x16 takes {:.3f} ms, 512x512 {:.3f}, and 16x16 again {:.3f}",
                                   sizes->small_ms, sizes->large_ms, sizes->small_again_ms)});
    }
    return all;
}

std::vector<std::string> Selftest::failures() const {
    std::vector<std::string> failed;
    for (const Check& check : checks()) {
        if (!check.passed) failed.push_back(fmt::format("{}: {}", check.name, check.detail));
    }
    return failed;
}

void Selftest::throw_if_failed() const {
    const auto crashed = [](const SelftestResult& result) { return result.crash.has_value(); };
    if (const auto first = std::ranges::find_if(cases, crashed); first != cases.end()) {
        throw DeviceError(
            "{}\n  it crashed in {} of {} cases; try another --device or a newer driver",
            first->failure, std::ranges::count_if(cases, crashed), cases.size());
    }
    if (const std::size_t count = failures().size(); count > 0)
        throw CheckFailure("{} of the self-test's checks failed", count);
}

Selftest run_selftest(const EngineChoice& choice, Observer& observer) {
    const std::vector<SelftestCase> cases = selftest_cases();
    Selftest selftest;
    for (std::size_t next = 0; next <= cases.size();) {
        const ChildOutput output = run_in_child(
            [&](const Notify& send) { test_from(next, cases, choice, send); }, observer);
        next = take_results(output, cases, next, selftest);
    }
    return selftest;
}

Selftest run_reference_selftest() {
    const std::vector<SelftestCase> cases = selftest_cases();
    Selftest selftest;
    for (std::size_t i = 0; i < cases.size(); ++i) {
        const SelftestCase& test = cases[i];
        if (!test.known) continue;
        selftest.cases.emplace_back(begin_result(cases, i)).failure =
            describe_difference(run_reference(test.graph, test.inputs)[0], *test.known);
    }
    return selftest;
}

}  // namespace espalier
