#include "pipeline/compress/rounding_trials.h"

#include <algorithm>

#include "export/export.h"
#include "graph/quantization.h"
#include "pipeline/compress/recipes.h"
#include "pipeline/compress/standings.h"
#include "pipeline/compress/timetable.h"
#include "pipeline/deploy/calibration.h"
#include "pipeline/search/trials.h"

namespace espalier {
namespace {

constexpr std::int64_t most_roundings = 4;

/// What each layer takes in floats. Where that is unknown, all count alike.
std::map<std::string, double> float_times(Workshop& workshop) {
    std::map<std::string, double> ms;
    if (!workshop.is_timed()) return ms;
    const SearchSetting& setting = workshop.setting;
    const TrialTimer timer(plain_recipe(setting, false), setting.plan.graph, setting.board(),
                           &workshop.engine, workshop.observer);
    Candidate floats = timer.prepare(setting.plan.graph);
    for (const LayerTime& layer : timer.time_briefly(floats).layers) ms[layer.name] = layer.ms;
    return ms;
}

/// Leaves those layers in floats that do most harm for their time, until `share` of it is left.
Config with_floats(Workshop& workshop, Config recipe, double share) {
    Quantization& settings = recipe.exported.quantization;
    const RunPlan& plan = workshop.setting.plan;
    workshop.observer.user().note("measuring what int8 does to each layer");
    std::vector<RoundingHarm> harms =
        rounding_harms(workshop.engine, without_quantization(prepare_export(plan.graph, {}).graph),
                       *plan.train, settings, workshop.observer);
    const std::map<std::string, double> times = float_times(workshop);
    double least_ms = 1e-6;
    for (const auto& [layer, ms] : times) least_ms += ms / 1000;
    std::ranges::stable_sort(harms, std::greater{}, [&](const RoundingHarm& harm) {
        double ms = least_ms;
        for (const std::string& layer : harm.layers)
            ms += times.contains(layer) ? times.at(layer) : 0;
        return harm.distortion / ms;
    });
    double left = 0;
    for (const RoundingHarm& harm : harms) left += harm.distortion;
    const double bearable = share * left;
    for (std::size_t i = 0; i + 1 < harms.size() && left > bearable; ++i) {
        std::ranges::copy(harms[i].layers, std::back_inserter(settings.exclude));
        left -= harms[i].distortion;
    }
    return recipe;
}

bool is_plain_int8(const Attempt& attempt) {
    return attempt.kind == Attempt::rounded && attempt.config.exported.quantizes();
}

bool is_plain_halves(const Attempt& attempt) {
    return attempt.kind == Attempt::rounded && attempt.config.exported.in_halves();
}

}  // namespace

std::optional<Attempt> next_rounding(Workshop& workshop) {
    const std::vector<Attempt>& attempts = workshop.journal.attempts;
    const SearchSetting& setting = workshop.setting;
    const auto tried = std::ranges::count_if(attempts, is_plain_int8);
    if (setting.may_round() && tried == 0)
        return Attempt{Attempt::rounded, plain_recipe(setting, true)};
    if (workshop.tries_halves && std::ranges::none_of(attempts, is_plain_halves)) {
        Config recipe = plain_recipe(setting, false);
        recipe.exported.half = true;
        return Attempt{Attempt::rounded, recipe};
    }
    if (tried == 0 || tried >= most_roundings) return std::nullopt;
    const Attempt& last = *std::ranges::find_if(attempts.rbegin(), attempts.rend(), is_plain_int8);
    const Attempt& form = attempts[form_to_prune(workshop)];
    const bool has_form = is_plain_int8(form);
    if (Standings::pace(last) < Standings::least_gain * (has_form ? 1 : Standings::pace(form)) ||
        Timetable{workshop}.seconds_left() < last.trial.seconds)
        return std::nullopt;
    const double allowed = workshop.goal.max_drop.value_or(INFINITY);

    Config recipe = last.config;
    // Espalier's own kernels never clip, and 8 bits cost them little. What they save can go on
    // zeros.
    if (recipe.exported.quantization.weight_bits < 8 && setting.board().profile.vendor.empty() &&
        (!has_form || last.trial.drop->value > allowed / 3)) {
        recipe.exported.quantization.weight_bits = 8;
        return Attempt{Attempt::rounded, recipe};
    }
    if (has_form) return std::nullopt;
    const double share = 0.6 * allowed / last.worst_drop();
    recipe =
        with_floats(workshop, recipe,
                    last.kept < least_kept(workshop.goal) ? 0.3 : std::clamp(share, 0.05, 0.6));
    if (recipe == last.config) return std::nullopt;
    return Attempt{Attempt::rounded, recipe};
}

std::size_t form_to_prune(const Workshop& workshop) {
    const std::vector<Attempt>& attempts = workshop.journal.attempts;
    const Standings standings{attempts, workshop.goal};
    std::size_t form = 0;
    for (std::size_t i = 1; i < attempts.size(); ++i) {
        const Attempt& each = attempts[i];
        if (!is_plain_int8(each) || !standings.is_accurate(each)) continue;
        // A later one must be more accurate, and about as fast.
        const double pace = Standings::pace(attempts[form]);
        if (form == 0
                ? Standings::pace(each) >= Standings::least_gain
                : each.trial.drop->value < attempts[form].trial.drop->value &&
                      Standings::pace(each) * Standings::least_gain * Standings::least_gain >= pace)
            form = i;
    }
    // Halves lose next to nothing, which leaves more for zeros. So int8 must clearly beat them.
    const auto halves = std::ranges::find_if(attempts, is_plain_halves);
    if (halves == attempts.end() || !standings.is_accurate(*halves)) return form;
    const double needed = Standings::pace(attempts[form]) / Standings::least_gain;
    return Standings::pace(*halves) >= std::max(needed, Standings::least_gain)
               ? halves - attempts.begin()
               : form;
}

bool confirm_form(Workshop& workshop) {
    const std::size_t form = form_to_prune(workshop);
    // The user's score has no other samples to show.
    if (form == 0 || !workshop.goal.max_drop || workshop.setting.config.score) return true;
    workshop.take_verdict(form);
    return form_to_prune(workshop) == form;
}

}  // namespace espalier
