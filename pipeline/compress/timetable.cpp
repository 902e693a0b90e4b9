#include "pipeline/compress/timetable.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "pipeline/compress/recipes.h"

namespace espalier {
namespace {

constexpr std::int64_t fewest_iterations = 100;
constexpr std::int64_t most_iterations = 30'000;
/// With no labels, more only learns the samples by heart.
constexpr double most_epochs_unlabelled = 30;
/// `lr: auto` takes about this many.
constexpr double iterations_of_trial = 100;

/// Exporting, scoring and timing a model with no stages.
double plain_seconds(const Journal& journal) {
    double most = 0;
    for (const Attempt& attempt : journal.attempts) {
        if (attempt.config.stages.empty()) most = std::max(most, attempt.trial.seconds);
    }
    return most;
}

double refitting_stages(const Config& recipe) {
    return real(std::ranges::count_if(recipe.stages,
                                      [](const auto& stage) { return stage.refit.has_value(); }));
}

}  // namespace

double Timetable::seconds_left() const {
    // The result's own run exports it again, scores it in several ways, and times and packs it.
    constexpr double plain_trials_to_finish = 2.5;
    const double whole = 60 * workshop.goal.minutes;
    return whole - plain_trials_to_finish * plain_seconds(workshop.journal) -
           workshop.journal.seconds();
}

double Timetable::deadline() const {
    constexpr double grace = 0.04;
    return workshop.journal.seconds() + seconds_left() + grace * 60 * workshop.goal.minutes;
}

double Timetable::seconds_to_make(const Config& recipe) const {
    const std::vector<Attempt>& attempts = workshop.journal.attempts;
    const double plain = 1.5 * plain_seconds(workshop.journal);
    const double stages = refitting_stages(recipe);
    if (stages == 0) return plain;
    for (auto earlier = attempts.rbegin(); earlier != attempts.rend(); ++earlier) {
        if (earlier->kind != Attempt::pruned || !earlier->trial.drop) continue;
        const double refitting = earlier->trial.seconds - earlier->training_seconds - plain;
        return plain + std::max(refitting, 0.0) * stages / refitting_stages(earlier->config);
    }
    return plain + workshop.forecast(recipe).refitting;
}

std::optional<Attempt> Timetable::trained(Attempt attempt, double seconds) const try {
    const SearchSetting& setting = workshop.setting;
    double error = 1.5;
    bool diverged = false;
    for (const Attempt& earlier : workshop.journal.attempts) {
        if (earlier.training_seconds > 0)
            error = earlier.training_seconds / earlier.forecast_seconds;
        diverged = diverged || !earlier.trial.drop;
    }
    const Config longest = with_training(setting, attempt.config, most_iterations, true);
    const double each = workshop.forecast(longest).iteration;
    const double epoch = real(setting.plan.train->size()) / real(longest.stages.back().batch);
    const double affordable =
        std::min({seconds / (error * each) - iterations_of_trial, real(most_iterations),
                  can_learn(setting) ? INFINITY : most_epochs_unlabelled * epoch});
    if (affordable < fewest_iterations) return std::nullopt;
    const auto iterations = static_cast<std::int64_t>(affordable) / 10 * 10;
    attempt.config = with_training(setting, std::move(attempt.config), iterations, diverged);
    attempt.forecast_seconds = each * real(iterations);
    return attempt;
} catch (const InputError&) {
    return std::nullopt;
}

}  // namespace espalier
