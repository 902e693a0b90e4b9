#include "trainer/step/step_profile.h"

#include <algorithm>

#include "base/stopwatch.h"
#include "runtime/timing.h"

namespace espalier {

StepProfile profile_step(Engine& engine, const std::vector<PassLaunch>& launches) {
    std::vector<Launch> step;
    step.reserve(launches.size());
    for (const PassLaunch& each : launches) step.push_back(each.launch);
    std::vector<std::vector<double>> samples(step.size());
    const Stopwatch watch;
    for (int round = 0; round < 3 || (round < 100 && watch.seconds() < 1); ++round) {
        const std::vector<Interval> times = engine.profile(step);
        for (std::size_t i = 0; i < times.size(); ++i) samples[i].push_back(times[i].ms);
    }
    StepProfile profile;
    for (std::size_t i = 0; i < launches.size(); ++i) {
        const PassLaunch& each = launches[i];
        auto row = std::ranges::find_if(profile, [&](const PassTime& time) {
            return time.layer == each.layer && time.pass == each.pass;
        });
        if (row == profile.end())
            row = profile.insert(row, {each.layer, each.pass, each.launch.name});
        row->ms += percentile(samples[i], 50);
        row->macs += each.macs;
    }
    return profile;
}

}  // namespace espalier
