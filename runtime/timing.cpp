#include "runtime/timing.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/stopwatch.h"

namespace espalier {
namespace {

/// Repeats `work` at least `least` times, and then until `most` or until `seconds` have passed.
template <class Work>
void repeat(std::int64_t least, std::int64_t most, double seconds, Work work) {
    const Stopwatch watch;
    for (std::int64_t done = 0; done < least || (done < most && watch.seconds() < seconds); ++done)
        work();
}

std::vector<LayerTime> median_layer_times(Session& session) {
    std::vector<LayerTime> layers;
    std::vector<std::vector<double>> samples;
    repeat(3, 25, 0.2, [&] {
        layers = session.profile();
        samples.resize(layers.size());
        for (std::size_t i = 0; i < layers.size(); ++i) samples[i].push_back(layers[i].ms);
    });
    for (std::size_t i = 0; i < layers.size(); ++i) layers[i].ms = percentile(samples[i], 50);
    return layers;
}

}  // namespace

double percentile(std::vector<double> samples, int percent) {
    const auto place = samples.begin() + (divide_up(std::ssize(samples) * percent, 100) - 1);
    std::nth_element(samples.begin(), place, samples.end());
    return *place;
}

Latency latency_of(const std::vector<double>& samples) {
    constexpr std::int64_t least_to_compare = 5;
    Latency latency{std::ssize(samples), percentile(samples, 50), percentile(samples, 95),
                    percentile(samples, 99), percentile(samples, 100)};
    const std::ptrdiff_t third = std::ssize(samples) / 3;
    if (third < least_to_compare) return latency;
    const std::vector early(samples.begin(), samples.begin() + third);
    const std::vector late(samples.end() - third, samples.end());
    latency.drift = percentile(late, 50) / percentile(early, 50) - 1;
    latency.drifted =
        std::abs(latency.drift) >= 0.1 && (percentile(late, 25) > percentile(early, 75) ||
                                           percentile(late, 75) < percentile(early, 25));
    return latency;
}

Timing time_session(Session& session, const TestCase& test, RunCount count) {
    Timing timing{.tolerance = test.tolerance};
    const Stopwatch first;
    session.prepare(shapes_of(test.inputs));
    timing.compile_ms = first.milliseconds();
    std::vector<Tensor> outputs = session.run(test.inputs);
    timing.first_ms = first.milliseconds();
    timing.error = output_error(test, outputs);

    repeat(2, 100, 0.1,
           [&] { session.run(test.inputs, outputs); });  // Warms the caches and the clock.
    std::vector<double> samples;
    repeat(count.runs.value_or(20), count.runs.value_or(count.seconds ? most_runs : 1000),
           count.seconds.value_or(1), [&] {
               const Stopwatch watch;
               session.run(test.inputs, outputs);
               samples.push_back(watch.milliseconds());
           });
    timing.error = std::max(timing.error, output_error(test, outputs));
    timing.latency = latency_of(samples);
    timing.layers = median_layer_times(session);
    timing.trace = session.profile();
    timing.memory = session.memory();
    return timing;
}

}  // namespace espalier
