#include "sparsity/channels/families.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace espalier {
namespace {

std::vector<Bundle> gather_bundles(const Graph& graph, const ChannelMap& channels,
                                   const std::vector<PlannedLayer>& layers) {
    std::vector<Bundle> bundles(channels.kept_because.size());
    for (std::int32_t i = 0; i < std::ssize(bundles); ++i) bundles[i].number = i;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (layers[i].borrows) continue;
        const Node& node = *std::ranges::find(graph.nodes, layers[i].name, &Node::name);
        const BundleList& input = channels.bundles_of.at(node.inputs[0]);
        const BundleList& output = channels.bundles_of.at(node.outputs[0]);
        for (std::int64_t row = 0; row < layers[i].outputs; ++row)
            bundles[output[row]].rows.push_back({i, row});
        for (std::int64_t column = 0; column < layers[i].inputs && !layers[i].depthwise(); ++column)
            bundles[input[column]].columns.push_back({i, column});
    }
    return bundles;
}

/// Those that cannot go form families too, so that their layers learn why.
std::vector<Family> group_bundles(std::vector<Bundle> bundles, const ChannelMap& channels) {
    const std::vector<std::size_t> kinds = kinds_of_bundles(channels);
    std::vector<Family> families;
    std::map<std::size_t, std::size_t> places;
    for (Bundle& bundle : bundles) {
        if (bundle.rows.empty()) continue;
        const auto [place, is_new] = places.try_emplace(kinds[bundle.number], families.size());
        if (is_new) families.emplace_back();
        families[place->second].bundles.push_back(std::move(bundle));
    }
    return families;
}

/// Fills in all but the family's bundles. Returns why it cannot shrink, if it cannot.
std::string settle(Family& family, const ChannelMap& channels, std::int64_t round_to,
                   const std::vector<PlannedLayer>& layers) {
    const Bundle& sample = family.bundles[0];
    if (!channels.kept_because[sample.number].empty()) return channels.kept_because[sample.number];
    std::map<std::size_t, std::int64_t> rows_by_layer;
    for (const WeightSlice& row : sample.rows) ++rows_by_layer[row.layer];
    std::int64_t width = 0;
    for (const auto& [index, rows] : rows_by_layer) {
        const PlannedLayer& layer = layers[index];
        const bool follows =
            layer.depthwise() && layer.skip_reason != excluded_by_name && !layer.own_target;
        if (follows) continue;
        if (!layer.pruned())
            return fmt::format("are joined to those of {} ({})", layer.name, layer.skip_reason);
        if (layer.own_target)
            family.own_target = std::min(*layer.own_target, family.own_target.value_or(1));
        if (layer.depthwise()) continue;
        family.makers.push_back(index);
        family.filters_each += rows;
        width = std::gcd(width, rows);
    }
    const std::int64_t step = round_to / std::gcd(round_to, width);
    family.cuts = {0};
    for (std::int64_t kept = round_up(family.size(), step) - step; kept > 0; kept -= step)
        family.cuts.push_back(family.size() - kept);
    if (family.cuts.size() > 1) return {};
    return fmt::format("are too few to round to a smaller multiple of {}", round_to);
}

}  // namespace

std::vector<Family> find_families(const Graph& graph, const ChannelMap& channels,
                                  std::int64_t round_to, std::vector<PlannedLayer>& layers) {
    struct Fate {
        std::int64_t staying = 0;
        std::string because;
        bool pinned = false;
        /// The reason is that of most of its channels.
        std::int64_t largest_family = 0;
    };
    std::vector<Fate> fates(layers.size());
    std::vector<Family> shrinking;
    for (Family& family : group_bundles(gather_bundles(graph, channels, layers), channels)) {
        const std::string obstacle = settle(family, channels, round_to, layers);
        if (obstacle.empty()) {
            shrinking.push_back(std::move(family));
            continue;
        }
        for (const Bundle& bundle : family.bundles) {
            for (const WeightSlice& row : bundle.rows) {
                Fate& fate = fates[row.layer];
                ++fate.staying;
                if (family.size() < fate.largest_family) continue;
                fate = {fate.staying, obstacle, !channels.kept_because[bundle.number].empty(),
                        family.size()};
            }
        }
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
        PlannedLayer& layer = layers[i];
        const Fate& fate = fates[i];
        if (layer.borrows) continue;
        if (fate.staying == layer.outputs) {
            layer.stuck = layer.pruned() && layer.own_target;
            if (layer.pruned() || fate.pinned) layer.skip_reason = "its channels " + fate.because;
        } else if (layer.depthwise()) {
            layer.skip_reason = "depthwise: it loses the channels that its input does";
        } else if (fate.staying > 0) {
            layer.remark = fmt::format("{} of its channels {}", fate.staying, fate.because);
        }
        layer.counted = layer.pruned();
    }
    return shrinking;
}

}  // namespace espalier
