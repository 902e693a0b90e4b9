#include "runtime/timing.h"

#include <algorithm>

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

Timing time_session(Session& session, const std::vector<Tensor>& inputs,
                    std::optional<std::int64_t> runs) {
    Timing timing;
    const Stopwatch first;
    timing.outputs = session.run(inputs);
    timing.first_ms = first.milliseconds();

    repeat(2, 100, 0.1,
           [&] { session.run(inputs, timing.outputs); });  // Warms the caches and the clock.
    std::vector<double> samples;
    repeat(runs.value_or(20), runs.value_or(1000), 1.0, [&] {
        const Stopwatch watch;
        session.run(inputs, timing.outputs);
        samples.push_back(watch.milliseconds());
    });
    timing.runs = std::ssize(samples);
    timing.p50_ms = percentile(samples, 50);
    timing.p95_ms = percentile(samples, 95);
    timing.p99_ms = percentile(samples, 99);
    timing.max_ms = percentile(samples, 100);
    timing.layers = median_layer_times(session);
    timing.trace = session.profile();
    timing.memory = session.memory();
    return timing;
}

}  // namespace espalier
