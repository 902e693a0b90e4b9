// Shares a saving of time or of weights out among layers, at the least loss.
#pragma once

#include <cstdint>
#include <vector>

namespace espalier {

/// What pruning one layer to `target` does. Gains and losses are taken to add up over layers.
struct LayerOption {
    double target = 0;
    double gain_ms = 0;
    double loss = 0;
};

/// `options` with those that lie between neighbours added, `spacing` apart in `target`. Gains are
/// blended in a line, and the roots of losses too, since a loss grows as a square or faster.
std::vector<LayerOption> filled_in(const std::vector<LayerOption>& options, double spacing);

/// One option from each layer's list, whose gains come to `gain_ms` or as near as any can, to
/// within a thousandth a layer. No list may be empty, and no gain negative.
std::vector<LayerOption> least_loss(const std::vector<std::vector<LayerOption>>& layers,
                                    double gain_ms);

struct SizedLayer {
    std::int64_t weights = 0;
    /// By rising target, from the share of zeros that it has.
    std::vector<LayerOption> options;
};

/// A target for each layer, such that `target` of all their weights are zero at the least loss; or
/// else their deepest.
std::vector<double> cheapest_shares(const std::vector<SizedLayer>& layers, double target);

}  // namespace espalier
