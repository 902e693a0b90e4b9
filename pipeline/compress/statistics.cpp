#include "pipeline/compress/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/compress/rounding_trials.h"
#include "pipeline/compress/timetable.h"
#include "trainer/score/distortion.h"

namespace espalier {
namespace {

/// What a survey of several patterns takes, in trials.
constexpr double trials_a_survey = 0.8;

/// Refits on fewer samples until there is time for two trials. Returns the seconds of one.
double fit_samples_to_time(const Timetable& timetable, Config recipe, const Pattern& pattern,
                           RefitSettings& refit) {
    constexpr double trials_wanted = 2;
    constexpr std::int64_t most_samples = 1024;
    constexpr std::int64_t fewest_samples = 128;
    SparsitySettings sparsity = sparsity_for(timetable.workshop.setting, pattern, {});
    if (pattern.kind != Pattern::n_of_m) {
        sparsity.scope = Scope::layer;
        sparsity.target = 0.25;
    }
    for (;; refit.samples = refit.samples ? *refit.samples / 2 : most_samples) {
        recipe.stages = {{.name = "prune", .sparsity = sparsity, .refit = refit}};
        const double seconds = timetable.seconds_to_make(recipe);
        if (seconds * (trials_wanted + trials_a_survey) <= timetable.seconds_left() ||
            refit.samples == fewest_samples)
            return seconds;
    }
}

/// A sketch shows what a distortion of the outputs costs the task, though not how much a trial has.
double guess_points_a_loss(const Workshop& workshop, const std::vector<Pruning>& frontier) {
    constexpr double least_points = 0.02;
    const RunPlan& plan = workshop.setting.plan;
    const Distortion distortion(workshop.engine, plan.graph, *plan.train, 32);
    const auto gains =
        std::ranges::find_if(frontier, [](const Pruning& each) { return each.time < 0.9; });
    const Graph sketch = workshop.sketch(gains != frontier.end() ? *gains : frontier.back());
    return std::max(workshop.judge.estimate(sketch, workshop.observer).drop.value, least_points) /
           std::max(distortion.of(sketch), 1e-12);
}

}  // namespace

std::string measure_statistics(Workshop& workshop) {
    Statistics statistics{form_to_prune(workshop)};
    const Config& form = workshop.journal.attempts[statistics.form].config;
    const std::vector<Pattern> patterns = patterns_to_try(workshop.setting, form.exported);
    if (patterns.empty()) return "no pattern of zeros is known to pay on this board";
    const Timetable timetable{workshop};
    RefitSettings refit = workshop.setting.refit_on({});
    const double trial = fit_samples_to_time(timetable, form, patterns[0], refit);
    const double left = timetable.seconds_left() - trials_a_survey * trial;
    if (left < trial) {
        return fmt::format("there was no time to prune, which needs --minutes {:.0f} or more",
                           std::ceil(workshop.goal.minutes + (2 * trial - left) / 60));
    }
    std::vector<std::string> names;
    std::ranges::transform(patterns, std::back_inserter(names), name_of);
    workshop.observer.user().note(
        fmt::format("forecast: a pruned trial takes about {:.1f} minutes before any training, and "
                    "{:.1f} are left\n"
                    "{} each layer with {}",
                    trial / 60, timetable.seconds_left() / 60,
                    workshop.is_timed() ? "timing" : "weighing", fmt::join(names, ", ")));

    workshop.observer.passes_notes = true;
    statistics.refit_samples = refit.samples;
    statistics.ladders = measure_ladders(workshop.setting, form.exported, refit, workshop.device,
                                         workshop.journal.run().search(), workshop.observer);
    workshop.observer.passes_notes = false;
    const std::vector<Pruning> frontier = frontier_of(statistics.ladders, false);
    if (!frontier.empty()) statistics.points_a_loss = guess_points_a_loss(workshop, frontier);
    workshop.journal.statistics = std::move(statistics);
    workshop.journal.save();
    return {};
}

}  // namespace espalier
