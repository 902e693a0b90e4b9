// Chooses one layer's zeros afresh, again and again, as a solver moves its weights. It keeps to the
// rules of magnitude.h, and has no caps.
#pragma once

#include <span>

#include "sparsity/masks.h"
#include "sparsity/pruning/block_lists.h"
#include "sparsity/pruning/blocks.h"

namespace espalier {

class Projection {
public:
    /// What `start` has pruned stays so, and counts towards a share. Under `Scope::channel` each
    /// row gets the share by itself.
    Projection(PlannedLayer layer, const Pattern& pattern, Scope scope, Mask start);

    /// The mask that prunes `share` of the weights, and loses the least `worth`. There is one worth
    /// for each weight, finite and not negative.
    const Mask& prune(std::span<const float> worth, double share);

    /// For each weight that the last `prune` kept: the greatest worth of a block that went, over
    /// that of its own block, up to 1. Under N:M, where there is no one threshold, it is 0.
    void nearness(std::span<float> shares) const;

    /// How many more weights `prune` takes: from the layer, or else from each row.
    std::vector<std::int64_t> weights_to_prune(double share) const;

    BlockLists lists() const;

private:
    /// Of the layer or of a row. Under N:M all the candidates go in the end, whatever zeros there
    /// are elsewhere, so only they count.
    struct Count {
        std::int64_t weights = 0;
        std::int64_t zeros = 0;
    };

    /// A block's mean worth above its number, so that keys order blocks and never tie.
    using Key = std::uint64_t;

    void count_weights();
    bool has_threshold() const { return !by_rows_ && pattern_.kind != Pattern::n_of_m; }
    /// Adds the keys of the row's live blocks, but for those that must stay.
    void add_candidates(std::size_t row, std::span<const float> worth);
    void prune_candidates(std::int64_t weights);

    PlannedLayer layer_;
    Pattern pattern_;
    bool by_rows_;
    Mask start_;
    /// Row after row, and how many live weights each has.
    std::vector<Block> blocks_;
    std::vector<std::uint8_t> live_;
    BlockRuns runs_;
    std::vector<Count> counts_;
    std::vector<Key> candidates_;
    std::vector<float> worths_;
    float threshold_ = 0;
    Mask mask_;
};

}  // namespace espalier
