#include "sparsity/forecast/census.h"

#include <algorithm>

namespace espalier {

Census::Census(const PruningPlan& plan, const Masks& masks)
    : plan_(plan), at_start_(tally(plan, masks)) {
    if (plan.removes_filters()) {
        cuts_ = cuts_made(plan, masks);
        return;
    }
    const Pattern& pattern = plan.settings.pattern;
    for (const PlannedLayer& planned : plan.layers) {
        if (!planned.counted) continue;
        Layer& layer = counted_[&planned];
        layer.zeros = layer.useful_zeros = count_pruned(planned, masks);
        if (pattern.kind == Pattern::n_of_m)
            layer.useful_zeros = zeros_within_runs(planned, pattern, masks);
        const auto mask = masks.find(planned.weight);
        for (const Row& row : rows_of(planned, pattern)) {
            Profile profile{};
            for (const Block& block : blocks_of(planned, pattern, row)) {
                std::int64_t live = 0;
                for_each_weight(planned, block, [&](std::int64_t index) {
                    live += mask == masks.end() ? 1 : mask->second[index];
                });
                ++profile.at(live);
            }
            ++layer.rows[profile];
        }
    }
}

std::int64_t Census::zeros_by_rows(const PlannedLayer& planned, double factor) const {
    const Layer& layer = counted_.at(&planned);
    if (!planned.pruned()) return layer.zeros;
    std::int64_t zeros = layer.zeros;
    for (const auto& [profile, rows] : layer.rows) {
        std::int64_t left = units_to_prune(planned, plan_.settings, factor);
        for (std::int64_t live = 0; live <= largest_block; ++live) {
            const std::int64_t units = std::min(left, profile[live]);
            zeros += rows * units * live;
            left -= units;
        }
    }
    return zeros;
}

Tally Census::after(double factor) const {
    if (plan_.removes_filters()) return tally_filters(plan_, even_cuts(plan_, cuts_, factor));
    Tally total;
    const auto add = [&](const PlannedLayer& layer, std::int64_t zeros, std::int64_t useful,
                         std::int64_t weights) {
        if (!layer.own_target) return total.add(zeros, weights);
        total.add_own(zeros, weights);
        if (useful < count_up(*layer.own_target, weights)) total.short_layers.push_back(&layer);
    };
    const auto pools = pools_of(plan_);
    for (const auto& pool : pools) {
        std::int64_t weights = 0;
        std::int64_t zeros = 0;
        std::int64_t useful = 0;
        std::int64_t most = 0;
        for (const PlannedLayer* layer : pool) {
            weights += layer->weights();
            zeros += counted_.at(layer).zeros;
            useful += counted_.at(layer).useful_zeros;
            most += zeros_by_rows(*layer, 1 / layer->factor_scale);
        }
        const std::int64_t more =
            std::clamp<std::int64_t>(zeros_wanted(pool, factor) - useful, 0, most - useful);
        add(*pool[0], zeros + more, useful + more, weights);
    }
    if (!pools.empty()) return total;
    for (const auto& entry : counted_) {
        const std::int64_t zeros = zeros_by_rows(*entry.first, factor);
        add(*entry.first, zeros, zeros, entry.first->weights());
    }
    return total;
}

Tally Census::after(const Ramp& ramp, std::int64_t steps) const {
    return steps == 0 ? at_start_ : after(ramp.factor_of(steps - 1));
}

}  // namespace espalier
