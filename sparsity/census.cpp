#include "sparsity/census.h"

#include <algorithm>

namespace espalier {
namespace {

std::int64_t live_in_unit(const PlannedLayer& layer, const Row& row, std::int64_t position,
                          const Mask& mask) {
    std::int64_t live = 0;
    for (std::int64_t channel = 0; channel < row.channels; ++channel) {
        live += mask[index_of(layer, row, channel, position)];
    }
    return live;
}

}  // namespace

Census::Census(const PruningPlan& plan, const Masks& masks)
    : preset_(plan.settings.preset), at_start_(tally(plan, masks)) {
    for (const PlannedLayer& planned : plan.layers) {
        if (!planned.pruned()) continue;
        Layer& layer = pruned_layers_.emplace_back(Layer{&planned});
        const auto mask = masks.find(planned.weight);
        for (const Row& row : rows_of(planned, plan.settings.pattern)) {
            Profile profile{};
            if (mask == masks.end()) {
                profile.at(row.channels) = planned.filter_size;
            } else {
                for (std::int64_t position = 0; position < planned.filter_size; ++position) {
                    ++profile.at(live_in_unit(planned, row, position, mask->second));
                }
            }
            ++layer.rows[profile];
        }
    }
}

Tally Census::after(double factor) const {
    Tally total = at_start_;
    for (const Layer& layer : pruned_layers_) {
        const std::int64_t count = units_to_prune(*layer.planned, preset_, factor);
        for (const auto& [profile, rows] : layer.rows) {
            std::int64_t left = count;
            for (std::int64_t live = 0; live <= most_row_channels; ++live) {
                const std::int64_t units = std::min(left, profile[live]);
                total.zeros += rows * units * live;
                left -= units;
            }
        }
    }
    return total;
}

Tally Census::after(const Ramp& ramp, std::int64_t steps) const {
    return steps == 0 ? at_start_ : after(ramp.factor_of(steps - 1));
}

}  // namespace espalier
