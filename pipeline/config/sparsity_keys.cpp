// The keys of a stage's sparsity section.
#include <cmath>

#include "pipeline/config/fields.h"
#include "pipeline/config/profile.h"
#include "pipeline/config/sections.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

/// Takes {conv2: 0.5, "block*": 0.9}, in order.
ValueType<std::vector<LayerTarget>> layer_targets() {
    return {[](const Yaml& yaml) {
                if (yaml.kind != Yaml::Kind::map) {
                    throw yaml.error(
                        "layers is {}, and must give each layer its target\n  write it like "
                        "{{conv2: 0.5}}; "
                        "to only choose layers, use include",
                        describe_value(yaml));
                }
                std::vector<LayerTarget> targets;
                for (const Yaml& entry : yaml.items) {
                    if (entry.kind != Yaml::Kind::null)
                        targets.push_back({entry.key, number(fraction_below_one).read(entry)});
                }
                return targets;
            },
            [](const std::vector<LayerTarget>& targets) {
                Yaml yaml{.kind = Yaml::Kind::map};
                for (const LayerTarget& own : targets)
                    yaml.items.emplace_back(number(fraction_below_one).write(own.target)).key =
                        quote(own.layers);
                return yaml;
            }};
}

constexpr Range above_one{[](double x) { return x > 1; }, "above 1"};

void budget_keys(Fields& fields, SparsitySettings& sparsity) {
    const Budget before = sparsity.budget.value_or(Budget{});
    std::optional<double> ms;
    std::optional<double> speedup;
    std::optional<std::string> board;
    if (before.ms > 0) ms = before.ms;
    if (before.speedup > 0) speedup = before.speedup;
    if (!before.board.empty()) board = before.board;
    const auto stands = [&](std::string_view key, std::string_view rival) {
        return !fields.gives_way(key, "target") && !fields.gives_way(key, rival);
    };
    if (stands("budget_ms", "speedup")) fields.optional("budget_ms", ms, number(positive));
    if (stands("speedup", "budget_ms")) fields.optional("speedup", speedup, number(above_one));
    fields.check(!ms || !speedup, "speedup",
                 "budget_ms and speedup are both given\n  remove one of them");
    if (!ms && !speedup && fields.gives_way("board", "target")) return;
    fields.only_if(ms || speedup, "budget_ms or speedup",
                   [&] { fields.optional("board", board, board_name()); });
    if (ms || speedup) sparsity.budget = {ms.value_or(0), board.value_or(""), speedup.value_or(0)};
}

/// Whether the file gives `key`, and a flag gives a budget that replaces it.
bool gives_way_to_budget(Fields& fields, std::string_view key) {
    return fields.gives_way(key, "budget_ms") || fields.gives_way(key, "speedup");
}

/// How far to prune: to a target, to the layers' own, to a budget, or as far as N:M goes.
void goal_keys(Fields& fields, SparsitySettings& sparsity) {
    const Pattern& pattern = sparsity.pattern;
    if (pattern.kind == Pattern::n_of_m) {
        constexpr double rounding = 0.005;
        double target = sparsity.target = pattern.fixed_sparsity();
        if (!fields.gives_way("target", "pattern"))
            fields.optional("target", target, number(fraction_below_one));
        fields.check(std::abs(target - sparsity.target) < rounding, "target",
                     fmt::format("target is {}, and pattern {} always gives {:.3g}\n  remove "
                                 "target, or set it to null",
                                 target, name_of(pattern), sparsity.target));
    }
    const bool free = pattern.kind != Pattern::n_of_m && sparsity.preset == Preset::none;
    fields.only_if(free, "no preset, and a pattern other than N:M", [&] {
        budget_keys(fields, sparsity);
        fields.only_if(!sparsity.budget || pattern != Pattern::filters,
                       "no budget_ms or speedup, or else a pattern other than filters",
                       [&] { fields.if_any("layers", sparsity.layers, layer_targets()); });
    });
    if (pattern.kind == Pattern::n_of_m || gives_way_to_budget(fields, "target")) return;
    fields.only_if(!sparsity.budget, "no budget_ms or speedup, which takes its place", [&] {
        if (sparsity.layers.empty())
            return fields.required("target", sparsity.target, number(fraction_below_one));
        fields.optional("target", sparsity.target, number(fraction_below_one));
    });
}

/// When the steps fall, and what may hold them back.
void step_keys(Fields& fields, SparsitySettings& sparsity) {
    const bool filters = sparsity.pattern == Pattern::filters;
    fields.optional("start_iter", sparsity.start_iter, whole_number(0));
    fields.optional("step_iter", sparsity.step_iter, whole_number(1));
    fields.optional("start_factor", sparsity.start_factor, number(fraction_below_one));
    fields.optional("step_factor", sparsity.step_factor, number(fraction_below_one));
    const auto stands = [&](std::string_view cap) {
        return !gives_way_to_budget(fields, cap) && !(filters && fields.gives_way(cap, "pattern"));
    };
    fields.only_if(!filters && !sparsity.budget,
                   "no budget_ms or speedup, and a pattern other than filters", [&] {
                       if (stands("threshold_maxratio"))
                           fields.optional("threshold_maxratio", sparsity.threshold_maxratio,
                                           number(fraction_above_zero));
                       if (stands("threshold_value_max"))
                           fields.optional("threshold_value_max", sparsity.threshold_value_max,
                                           number(positive));
                   });
    fields.only_if(sparsity.preset == Preset::jacinto, "preset: jacinto", [&] {
        fields.optional("itr_increment_bfr_applying", sparsity.itr_increment_bfr_applying,
                        boolean());
    });
}

template <bool refits>
void sparsity_keys(Fields& fields, SparsitySettings& sparsity) {
    constexpr std::string_view in_steps = "no refit, which prunes in one pass";
    fields.only_if(!refits, in_steps,
                   [&] { fields.optional("preset", sparsity.preset, one_of(preset_names)); });
    fields.optional("pattern", sparsity.pattern, pattern_name());
    goal_keys(fields, sparsity);
    const bool filters = sparsity.pattern == Pattern::filters;
    const bool in_runs = sparsity.pattern.kind == Pattern::n_of_m;
    fields.only_if(!refits, in_steps,
                   [&] { fields.optional("schedule", sparsity.schedule, one_of(schedule_names)); });
    fields.only_if(!in_runs, "a pattern other than N:M", [&] {
        fields.optional("scope", sparsity.scope, one_of(scope_names),
                        refits ? Scope::global : Scope::channel);
    });
    fields.check(
        sparsity.preset == Preset::none ||
            (sparsity.schedule == Schedule::step && sparsity.scope == Scope::channel && !filters &&
             !in_runs),
        "preset",
        "TI's rule has no cubic schedule, wider scope, N:M or filters\n  remove the preset");
    fields.only_if(filters, "pattern: filters",
                   [&] { fields.optional("round_to", sparsity.round_to, whole_number(1, 1024)); });
    fields.only_if(!refits, in_steps, [&] { step_keys(fields, sparsity); });
    fields.optional("include", sparsity.include, list_of(name_text()));
    fields.optional("exclude", sparsity.exclude, list_of(name_text()));
}

}  // namespace

ValueType<SparsitySettings> sparsity_section(bool refits) {
    return section(refits ? sparsity_keys<true> : sparsity_keys<false>);
}

ValueType<Pattern> pattern_name() {
    return {[](const Yaml& yaml) {
                return at_place(yaml.place() + ": " + yaml.key,
                                [&] { return parse_pattern(yaml.text); });
            },
            [](const Pattern& pattern) {
                Yaml written = name_text().write(name_of(pattern));
                written.quoted = pattern.kind == Pattern::n_of_m;  // To YAML 1.1, 2:4 is 124.
                return written;
            }};
}

}  // namespace espalier
