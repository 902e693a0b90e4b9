#include "runtime/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/stopwatch.h"

namespace espalier {
namespace {

/// Caches fill in a few milliseconds, which do not show in a run as long as this.
constexpr double longest_cached_ms = 100;

/// At least `least`, and then until `most` or until each model has had `seconds`.
struct Rounds {
    std::int64_t least;
    std::int64_t most;
    double seconds;
};

/// `run(model, counted)` returns milliseconds. A model that runs alone finds its weights in the
/// caches, so after another's turn a run that does not count puts them back.
void take_turns(std::size_t models, Rounds rounds, const auto& run) {
    std::vector<double> last_ms(models);
    const double allowed_ms = 1000 * rounds.seconds * static_cast<double>(models);
    double spent_ms = 0;
    for (std::int64_t done = 0;
         done < rounds.least || (done < rounds.most && spent_ms < allowed_ms); ++done) {
        for (std::size_t i = 0; i < models; ++i) {
            if (models > 1 && last_ms[i] < longest_cached_ms) spent_ms += run(i, false);
            spent_ms += last_ms[i] = run(i, true);
        }
    }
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

std::vector<Latency> time_in_turns(const std::vector<TimedRun>& models, RunCount count,
                                   const Notify& notify) {
    // Warms the caches and the clock.
    take_turns(models.size(), {2, 100, 0.1}, [&](std::size_t i, bool) { return models[i](); });
    const Rounds rounds{count.runs.value_or(20),
                        count.runs.value_or(count.seconds ? most_runs : 1000),
                        count.seconds.value_or(1)};
    std::vector<std::vector<double>> samples(models.size());
    take_turns(models.size(), rounds, [&](std::size_t i, bool counted) {
        const double ms = models[i]();
        if (!counted) return ms;
        samples[i].push_back(ms);
        if (i == 0) notify(fmt::format("run {} took {:.3f} ms", samples[i].size(), ms));
        return ms;
    });
    std::vector<Latency> latencies(models.size());
    std::ranges::transform(samples, latencies.begin(), latency_of);
    return latencies;
}

std::vector<std::vector<LayerTime>> median_layer_times(const std::vector<Session*>& sessions) {
    std::vector<std::vector<LayerTime>> layers(sessions.size());
    std::map<std::pair<std::size_t, std::size_t>, std::vector<double>> samples;
    take_turns(sessions.size(), {3, 25, 0.2}, [&](std::size_t i, bool counted) {
        const Stopwatch watch;
        layers[i] = sessions[i]->profile();
        for (std::size_t layer = 0; counted && layer < layers[i].size(); ++layer)
            samples[{i, layer}].push_back(layers[i][layer].ms);
        return watch.milliseconds();
    });
    for (const auto& [place, ms] : samples)
        layers[place.first][place.second].ms = percentile(ms, 50);
    return layers;
}

}  // namespace espalier
