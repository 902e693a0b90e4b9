#include "boards/runner/selftest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/stopwatch.h"
#include "boards/runner/selftest_cases.h"
#include "graph/builder.h"
#include "graph/reference.h"

namespace espalier {
namespace {

std::string describe_difference(const Tensor& actual, const Tensor& expected) {
    if (relative_error(actual, expected) <= reference_tolerance) return {};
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

Tensor run_on_device(Device& device, const SelftestCase& test, std::vector<std::string>& kernels) {
    SessionOptions options;
    if (test.kernel)
        options.tuning = {{tuning_name(device.info()), "conv", test.inputs[0].shape, *test.kernel}};
    Session session(device, test.graph, options);
    Tensor output = session.run(test.inputs)[0];
    for (const LayerTime& layer : session.profile()) kernels.push_back(layer.kernel);
    return output;
}

SelftestResult run_case(Device* device, const SelftestCase& test) {
    SelftestResult result{test.name, std::string(type_name(test.graph.nodes[0].op)),
                          test.inputs[0].shape};
    const Tensor reference = run_reference(test.graph, test.inputs)[0];
    try {
        result.failure = describe_difference(
            device != nullptr ? run_on_device(*device, test, result.kernels) : reference,
            test.known.value_or(reference));
    } catch (const Error& error) {
        result.failure = error.what();
    }
    return result;
}

/// The least of many runs, since other work on the machine can only add to a time.
SizeOrder time_sizes_in_order(Device& device) {
    const Conv same{uniform_window(2, 3, 1, 1)};
    Session session(
        device,
        GraphBuilder({1, 3, 16, 16}, 1).conv("first", 8, same).conv("second", 8, same).finish());
    const auto least_ms = [&](std::int64_t side, double seconds) {
        const std::vector inputs{filled({1, 3, side, side}, 1)};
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

Selftest run_selftest(Device* device) {
    Selftest selftest;
    for (const SelftestCase& test : selftest_cases()) {
        if (device != nullptr || test.known) selftest.cases.push_back(run_case(device, test));
    }
    if (device == nullptr) return selftest;
    selftest.device = device->info();
    try {
        if (!is_simulated(device->info())) selftest.sizes = time_sizes_in_order(*device);
    } catch (const Error& error) {
        selftest.cases.push_back(
            {"small, large, small", "Conv", {1, 3, 512, 512}, {}, error.what()});
    }
    return selftest;
}

}  // namespace espalier
