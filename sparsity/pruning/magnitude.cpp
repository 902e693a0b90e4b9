#include "sparsity/pruning/magnitude.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tuple>

#include "base/arithmetic.h"
#include "sparsity/tally.h"

namespace espalier {
namespace {

using Pool = std::vector<const PlannedLayer*>;
using Units = std::vector<Unit>;
using Visit = std::function<void(const PlannedLayer&, const Unit&)>;

bool goes_before(const Unit& one, const Unit& other) {
    return std::tie(one.capped, one.score, one.layer, one.first) <
           std::tie(other.capped, other.score, other.layer, other.first);
}

float root_of(double squares) {
    return std::isnan(squares) ? std::numeric_limits<float>::infinity()
                               : static_cast<float>(std::sqrt(squares));
}

/// Limits are rounded to float, so that a weight of 0.7F is at a cap of 0.7. A zero loses nothing
/// by being pruned, even where it is the largest in its row.
bool caps_allow(const SparsitySettings& settings, const Unit& unit) {
    const auto below = [&](std::optional<double> cap, double scale) {
        return !cap || unit.magnitude < static_cast<float>(*cap * scale);
    };
    return unit.magnitude == 0 || (below(settings.threshold_maxratio, unit.row_largest) &&
                                   below(settings.threshold_value_max, 1));
}

/// One layer's weights, as units.
struct UnitSource {
    const SparsitySettings& settings;
    const PlannedLayer& layer;
    std::span<const float> weights;
    const Mask& mask;
    std::vector<double> gains;
    std::int32_t place_in_pool = 0;

    /// In the order of their positions, with those already pruned, whose `live` is 0.
    Units of(const Row& row) const {
        const Pattern& pattern = settings.pattern;
        Units units;
        units.reserve(blocks_in_row(layer, pattern));
        float largest = 0;
        for (const Block& block : blocks_of(layer, pattern, row)) {
            Unit& unit = units.emplace_back(Unit{block});
            unit.layer = place_in_pool;
            double squares = 0;
            double folded_squares = 0;
            for_each_weight(layer, block, [&](std::int64_t index) {
                if (mask[index] == 0) return;
                ++unit.live;
                const double weight = weights[index];
                const double folded = weight * gains[index / layer.filter_size];
                squares += weight * weight;
                folded_squares += folded * folded;
            });
            unit.magnitude = root_of(squares);
            // A short block has fewer squares to sum, and would otherwise go first.
            unit.score =
                root_of(folded_squares * static_cast<double>(pattern.outputs * pattern.inputs) /
                        (block.channels * block.inputs));
            largest = std::max(largest, unit.magnitude);
        }
        for (Unit& unit : units) {
            unit.row_largest = largest;
            unit.capped = !caps_allow(settings, unit);
        }
        return units;
    }
};

bool is_pruned(const Unit& unit) {
    return unit.live == 0;
}

/// The live ones but the largest.
Units dispensable(Units row) {
    std::erase_if(row, is_pruned);
    if (!row.empty()) row.erase(std::ranges::max_element(row, goes_before));
    return row;
}

/// The live ones that are not among the N largest of their run.
Units outside_the_pattern(const Units& row, const PlannedLayer& layer, const Pattern& pattern) {
    Units outside;
    Units run;
    for (std::int64_t start = 0; start < layer.inputs; start += pattern.run) {
        for (std::int64_t tap = 0; tap < layer.taps(); ++tap) {
            run.clear();
            for (std::int64_t input = start; input < start + pattern.run; ++input)
                run.push_back(row[input * layer.taps() + tap]);
            std::erase_if(run, is_pruned);
            if (std::ssize(run) <= pattern.kept) continue;
            std::ranges::sort(run, goes_before);
            outside.insert(outside.end(), run.begin(), run.end() - pattern.kept);
        }
    }
    return outside;
}

/// Moves the first `count` in order to the front, and returns them.
std::span<Unit> take_first(std::span<Unit> units, std::int64_t count) {
    count = std::clamp<std::int64_t>(count, 0, std::ssize(units));
    std::nth_element(units.begin(), units.begin() + count, units.end(), goes_before);
    return units.first(count);
}

void visit_rows(const UnitSource& source, double factor, const Visit& visit) {
    const PlannedLayer& layer = source.layer;
    const std::int64_t count = units_to_prune(layer, source.settings, factor);
    for (const Row& row : rows_of(layer, source.settings.pattern)) {
        Units units = source.of(row);
        const auto already = static_cast<std::int64_t>(std::erase_if(units, is_pruned));
        for (Unit& unit : units)
            unit.score = unit.magnitude / std::sqrt(static_cast<float>(unit.inputs));
        for (const Unit& unit : take_first(units, count - already)) visit(layer, unit);
    }
}

/// Batch norm lets training give a layer any overall scale, at no cost to the model. So where a
/// pool has one, each weight is measured against the norm of its whole layer.
std::vector<std::vector<double>> gains_within(const Pool& pool, const Graph& graph) {
    std::vector<std::vector<double>> all;
    all.reserve(pool.size());
    for (const PlannedLayer* layer : pool) all.push_back(batch_norm_gains(graph, *layer));
    if (pool.size() == 1 || std::ranges::none_of(graph.nodes, &Node::is<BatchNorm>)) return all;
    for (std::size_t i = 0; i < pool.size(); ++i) {
        const std::vector<float>& weights = graph.constants.at(pool[i]->weight).values;
        double squares = 0;
        for (std::size_t k = 0; k < weights.size(); ++k)
            squares += std::pow(weights[k] * all[i][k / pool[i]->filter_size], 2);
        for (double& gain : all[i]) gain /= squares > 0 ? std::sqrt(squares) : 1;
    }
    return all;
}

void visit_pool(const SparsitySettings& settings, const Pool& pool, double factor,
                const Graph& graph, const Masks& masks, const Visit& visit) {
    const Pattern& pattern = settings.pattern;
    const bool in_runs = pattern.kind == Pattern::n_of_m;
    std::int64_t lacking = zeros_wanted(pool, factor);
    const std::vector<std::vector<double>> gains = gains_within(pool, graph);
    Units units;
    for (std::int32_t place = 0; place < std::ssize(pool); ++place) {
        const PlannedLayer& layer = *pool[place];
        lacking -= in_runs ? zeros_within_runs(layer, pattern, masks) : count_pruned(layer, masks);
        const UnitSource source{
            settings,     layer, graph.constants.at(layer.weight).values, masks.at(layer.weight),
            gains[place], place};
        for (const Row& row : rows_of(layer, pattern)) {
            const Units more = in_runs ? outside_the_pattern(source.of(row), layer, pattern)
                                       : dispensable(source.of(row));
            units.insert(units.end(), more.begin(), more.end());
        }
    }
    // A block may be short or partly pruned, so one round may not be enough.
    for (std::span<Unit> left = units; lacking > 0 && !left.empty();) {
        const std::span<Unit> taken =
            take_first(left, divide_up(lacking, pattern.outputs * pattern.inputs));
        for (const Unit& unit : taken) {
            visit(*pool[unit.layer], unit);
            lacking -= unit.live;
        }
        left = left.subspan(taken.size());
    }
}

}  // namespace

std::int64_t units_to_prune(const PlannedLayer& layer, const SparsitySettings& settings,
                            double factor) {
    const double fraction = factor * layer.factor_scale;
    const std::int64_t size = layer.filter_size;
    const std::int64_t weights =
        settings.preset == Preset::jacinto
            ? static_cast<std::int64_t>(static_cast<float>(fraction) * static_cast<float>(size))
            : count_up(fraction, size);
    // Enough, even if the short blocks of the last inputs are all among them.
    const std::int64_t width = settings.pattern.inputs;
    const std::int64_t last = (layer.inputs - 1) % width + 1;
    const std::int64_t units = weights <= last * layer.taps()
                                   ? divide_up(weights, last)
                                   : layer.taps() + divide_up(weights - last * layer.taps(), width);
    return std::min(units, blocks_in_row(layer, settings.pattern) - 1);
}

std::vector<Pool> pools_of(const PruningPlan& plan) {
    const SparsitySettings& settings = plan.settings;
    if (settings.scope == Scope::channel && settings.pattern.kind != Pattern::n_of_m) return {};
    std::vector<Pool> pools;
    Pool shared;
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.pruned()) continue;
        const bool alone = settings.scope != Scope::global || layer.own_target;
        (alone ? pools.emplace_back() : shared).push_back(&layer);
    }
    if (!shared.empty()) pools.push_back(shared);
    return pools;
}

std::int64_t zeros_wanted(const Pool& pool, double factor) {
    std::int64_t weights = 0;
    for (const PlannedLayer* layer : pool) weights += layer->weights();
    return count_up(factor * pool[0]->factor_scale, weights);
}

void for_each_candidate(const PruningPlan& plan, double factor, const Graph& graph,
                        const Masks& masks, const Visit& visit) {
    const std::vector<Pool> pools = pools_of(plan);
    for (const Pool& pool : pools) visit_pool(plan.settings, pool, factor, graph, masks, visit);
    if (!pools.empty()) return;
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.pruned()) continue;
        visit_rows({plan.settings, layer, graph.constants.at(layer.weight).values,
                    masks.at(layer.weight), std::vector<double>(layer.outputs, 1)},
                   factor, visit);
    }
}

std::int64_t zeros_within_runs(const PlannedLayer& layer, const Pattern& pattern,
                               const Masks& masks) {
    const auto mask = masks.find(layer.weight);
    if (mask == masks.end()) return 0;
    const std::int64_t taps = layer.taps();
    std::int64_t zeros = 0;
    for (std::int64_t start = 0; start < layer.weights(); start += pattern.run * taps) {
        for (std::int64_t tap = 0; tap < taps; ++tap) {
            std::int64_t live = 0;
            for (std::int64_t i = 0; i < pattern.run; ++i)
                live += mask->second[start + i * taps + tap];
            zeros += pattern.run - std::max(live, pattern.kept);
        }
    }
    return zeros;
}

Mask& mask_for(const PlannedLayer& layer, Masks& masks) {
    return masks.try_emplace(layer.weight, layer.weights(), std::uint8_t{1}).first->second;
}

std::int64_t count_pruned(const PlannedLayer& layer, const Masks& masks) {
    const auto mask = masks.find(layer.weight);
    return mask == masks.end() ? 0 : std::ranges::count(mask->second, 0);
}

}  // namespace espalier
