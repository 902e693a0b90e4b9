#include "sparsity/pruning/filters.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "sparsity/pruning/magnitude.h"

namespace espalier {
namespace {

/// A number for each output channel of a layer, and for each input channel of a group.
struct Margins {
    std::vector<double> rows;
    std::vector<double> columns;
};

/// Sums `value(index, row)` over each row and column.
Margins margins_of(const PlannedLayer& layer, const auto& value) {
    Margins sums{std::vector<double>(layer.outputs), std::vector<double>(layer.inputs)};
    const std::int64_t taps = layer.taps();
    for (std::int64_t row = 0, index = 0; row < layer.outputs; ++row) {
        for (std::int64_t column = 0; column < layer.inputs; ++column) {
            double sum = 0;
            for (std::int64_t tap = 0; tap < taps; ++tap) sum += value(index++, row);
            sums.rows[row] += sum;
            sums.columns[column] += sum;
        }
    }
    return sums;
}

/// The sums of the margins over a bundle's rows, and over its columns.
std::pair<double, double> sums_over(const Bundle& bundle, const std::vector<Margins>& margins) {
    std::pair<double, double> sums;
    for (const WeightSlice& row : bundle.rows) sums.first += margins[row.layer].rows[row.index];
    for (const WeightSlice& column : bundle.columns)
        sums.second += margins[column.layer].columns[column.index];
    return sums;
}

class MaskedBundles {
public:
    MaskedBundles(const PruningPlan& plan, const Masks& masks) {
        for (const PlannedLayer& layer : plan.layers) {
            const auto mask = masks.find(layer.weight);
            live_.push_back(margins_of(layer, [&](std::int64_t index, std::int64_t) {
                return mask == masks.end() ? 1 : mask->second[index];
            }));
        }
    }

    bool contains(const Bundle& bundle) const {
        return sums_over(bundle, live_) == std::pair(0.0, 0.0);
    }

private:
    std::vector<Margins> live_;
};

/// The squares of the weights with batch norm folded, as multiples of each layer's mean, so that
/// all the layers at a bundle have a say.
std::vector<Margins> relative_squares(const PruningPlan& plan, const Graph& graph) {
    std::vector<Margins> all;
    for (const PlannedLayer& layer : plan.layers) {
        const std::vector<float>& weights = graph.constants.at(layer.weight).values;
        const std::vector<double> gains = batch_norm_gains(graph, layer);
        Margins& squares =
            all.emplace_back(margins_of(layer, [&](std::int64_t index, std::int64_t row) {
                return std::pow(weights[index] * gains[row], 2);
            }));
        for (std::vector<double>* side : {&squares.rows, &squares.columns}) {
            const double mean =
                std::reduce(side->begin(), side->end()) / static_cast<double>(side->size());
            for (double& square : *side)
                square = mean > 0 && std::isfinite(mean) ? square / mean : 0;
        }
    }
    return all;
}

struct Ranked {
    const Bundle* bundle;
    /// The norm of the weights that make it times that of those that read it, over the family's
    /// mean; negative if it is masked. Scaling a channel up and its readers down leaves it alone.
    double score;
};

/// Lowest score first.
std::vector<Ranked> rank(const Family& family, const std::vector<Margins>& squares,
                         const MaskedBundles& masked) {
    std::vector<Ranked> ranked;
    double sum = 0;
    double live = 0;
    for (const Bundle& bundle : family.bundles) {
        const auto [made, read] = sums_over(bundle, squares);
        ranked.push_back({&bundle, masked.contains(bundle) ? -1 : std::sqrt(made * read)});
        sum += std::max(ranked.back().score, 0.0);
        live += ranked.back().score >= 0 ? 1 : 0;
    }
    for (Ranked& entry : ranked) entry.score *= sum > 0 ? live / sum : 1;
    std::ranges::stable_sort(ranked, {}, &Ranked::score);
    return ranked;
}

/// A worth is that of a bundle that goes alone. The fewer are left to make up for it, the more.
std::vector<Ranked> rank(const Family& family, const BundleWorths& worths,
                         const MaskedBundles& masked) {
    std::vector<Ranked> ranked;
    ranked.reserve(family.bundles.size());
    for (const Bundle& bundle : family.bundles)
        ranked.push_back({&bundle, masked.contains(bundle) ? -1 : worths[bundle.number]});
    std::ranges::stable_sort(ranked, {}, &Ranked::score);
    const auto size = static_cast<double>(ranked.size());
    for (double left = size; Ranked & entry : ranked) entry.score *= size / left--;
    return ranked;
}

/// Raises the cuts until the targets are met at `factor`. Among the families that share the plan's
/// target, the next is the one with the least `cost(family, from, to)`.
Cuts deepen(const PruningPlan& plan, Cuts cuts, double factor, const auto& cost) {
    const std::vector<Family>& families = plan.families;
    const auto next_cut = [&](std::size_t i) {
        return *std::ranges::upper_bound(families[i].cuts, cuts[i]);
    };
    const auto can_go_on = [&](std::size_t i) { return cuts[i] < families[i].cuts.back(); };
    for (std::size_t i = 0; i < families.size(); ++i) {
        if (!families[i].own_target) continue;
        const double share = *families[i].own_target * factor / plan.settings.target;
        while (cuts[i] < count_up(share, families[i].size()) && can_go_on(i)) cuts[i] = next_cut(i);
    }
    for (;;) {
        if (tally_filters(plan, cuts).shared_part_meets(factor)) return cuts;
        std::optional<std::pair<double, std::size_t>> best;
        for (std::size_t i = 0; i < families.size(); ++i) {
            if (families[i].own_target || !can_go_on(i)) continue;
            const std::pair option(cost(i, cuts[i], next_cut(i)), i);
            best = std::min(option, best.value_or(option));
        }
        if (!best) return cuts;
        cuts[best->second] = next_cut(best->second);
    }
}

void mask_bundle(const PruningPlan& plan, const Bundle& bundle, Graph& graph, Masks& masks) {
    const auto clear = [&](const PlannedLayer& layer, std::int64_t first, std::int64_t count) {
        std::fill_n(mask_for(layer, masks).begin() + first, count, 0);
        std::fill_n(graph.constants.at(layer.weight).values.begin() + first, count, 0.0F);
    };
    for (const WeightSlice& row : bundle.rows) {
        const PlannedLayer& layer = plan.layers[row.layer];
        clear(layer, row.index * layer.filter_size, layer.filter_size);
    }
    for (const WeightSlice& column : bundle.columns) {
        const PlannedLayer& layer = plan.layers[column.layer];
        for (std::int64_t row = 0; row < layer.outputs; ++row)
            clear(layer, row * layer.filter_size + column.index * layer.taps(), layer.taps());
    }
}

}  // namespace

Cuts cuts_made(const PruningPlan& plan, const Masks& masks) {
    const MaskedBundles masked(plan, masks);
    Cuts cuts;
    for (const Family& family : plan.families) {
        const std::int64_t count = std::ranges::count_if(
            family.bundles, [&](const Bundle& bundle) { return masked.contains(bundle); });
        cuts.push_back(*std::prev(std::ranges::upper_bound(family.cuts, count)));
    }
    return cuts;
}

Cuts even_cuts(const PruningPlan& plan, const Cuts& made, double factor) {
    return deepen(plan, made, factor, [&](std::size_t family, std::int64_t from, std::int64_t to) {
        return static_cast<double>(from + to) / static_cast<double>(plan.families[family].size());
    });
}

Tally tally_filters(const PruningPlan& plan, const Cuts& cuts) {
    Tally total;
    for (std::size_t i = 0; i < cuts.size(); ++i) {
        const Family& family = plan.families[i];
        const std::int64_t removed = cuts[i] * family.filters_each;
        const std::int64_t filters = family.size() * family.filters_each;
        if (family.own_target) {
            total.add_own(removed, filters);
        } else {
            total.add(removed, filters);
        }
        if (!family.own_target || cuts[i] >= count_up(*family.own_target, family.size())) continue;
        for (const WeightSlice& row : family.bundles[0].rows) {
            const PlannedLayer& layer = plan.layers[row.layer];
            if (layer.own_target && std::ranges::count(total.short_layers, &layer) == 0)
                total.short_layers.push_back(&layer);
        }
    }
    for (const PlannedLayer& layer : plan.layers) {
        if (layer.stuck) total.short_layers.push_back(&layer);
    }
    return total;
}

std::vector<std::int64_t> channels_left(const PruningPlan& plan, const Cuts& cuts) {
    std::vector<std::int64_t> left;
    left.reserve(plan.layers.size());
    for (const PlannedLayer& layer : plan.layers) left.push_back(layer.outputs);
    for (std::size_t i = 0; i < cuts.size(); ++i) {
        for (const WeightSlice& row : plan.families[i].bundles[0].rows) left[row.layer] -= cuts[i];
    }
    for (std::size_t i = 0; i < left.size(); ++i) {
        const auto owner =
            std::ranges::find(plan.layers, plan.layers[i].weight, &PlannedLayer::weight);
        left[i] = left[owner - plan.layers.begin()];
    }
    return left;
}

void mask_filters(const PruningPlan& plan, double factor, Graph& graph, Masks& masks,
                  const BundleWorths& worths) {
    const MaskedBundles masked(plan, masks);
    const std::vector<Margins> squares =
        worths.empty() ? relative_squares(plan, graph) : std::vector<Margins>{};
    std::vector<std::vector<Ranked>> ranked;
    ranked.reserve(plan.families.size());
    for (const Family& family : plan.families)
        ranked.push_back(worths.empty() ? rank(family, squares, masked)
                                        : rank(family, worths, masked));

    const auto mean_score = [&](std::size_t family, std::int64_t from, std::int64_t to) {
        double sum = 0;
        for (std::int64_t i = from; i < to; ++i) sum += ranked[family][i].score;
        return sum / static_cast<double>(to - from);
    };
    const Cuts made = cuts_made(plan, masks);
    const Cuts cuts = plan.settings.scope == Scope::global ? deepen(plan, made, factor, mean_score)
                                                           : even_cuts(plan, made, factor);
    for (std::size_t i = 0; i < cuts.size(); ++i) {
        for (const Ranked& entry : std::span(ranked[i]).first(cuts[i]))
            mask_bundle(plan, *entry.bundle, graph, masks);
    }
}

void remove_masked_filters(const PruningPlan& plan, Graph& graph, Masks& masks) {
    const MaskedBundles masked(plan, masks);
    Cuts left = cuts_made(plan, masks);
    std::vector<bool> removed(plan.channels.kept_because.size());
    for (std::size_t i = 0; i < left.size(); ++i) {
        for (const Bundle& bundle : plan.families[i].bundles)
            removed[bundle.number] = masked.contains(bundle) && left[i]-- > 0;
    }
    remove_bundles(plan.channels, removed, graph, masks);
}

}  // namespace espalier
