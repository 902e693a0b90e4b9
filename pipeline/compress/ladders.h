// For each pattern, the cheapest way to each speed. They are measured once, and serve all trials.
#pragma once

#include "pipeline/compress/setting.h"

namespace espalier {

class Device;

struct Rung {
    /// The `Distortion` that the survey foresees, and the share of the time that is left.
    double loss = 0;
    double time = 1;
    std::vector<LayerTarget> targets;
};

struct Ladder {
    Pattern pattern;
    /// By rising loss.
    std::vector<Rung> rungs;
};

/// Those that may gain on the board, for a model that is exported so.
std::vector<Pattern> patterns_to_try(const SearchSetting& setting, const ExportSettings& form);

/// A refitting stage's `sparsity`.
SparsitySettings sparsity_for(const SearchSetting& setting, const Pattern& pattern,
                              const std::vector<LayerTarget>& targets);

/// Times each layer on the board, and surveys what it can spare. Scratch files go in `folder`.
std::vector<Ladder> measure_ladders(const SearchSetting& setting, const ExportSettings& form,
                                    const RefitSettings& refit, Device& device,
                                    const std::filesystem::path& folder, Observer& observer);

/// A rung of one ladder; or one that removes filters, and then one of zeros.
struct Pruning {
    double loss = 0;
    double time = 1;
    /// The part of `loss` that is from removing filters.
    double filter_loss = 0;
    std::vector<std::pair<const Ladder*, const Rung*>> steps;
};

/// Its loss, with that from filters counted `filter_weight` times.
double weighed_loss(const auto& pruning, double filter_weight) {
    return pruning.loss + (filter_weight - 1) * pruning.filter_loss;
}

/// By rising `weighed_loss`, each faster than all before it. It points into `ladders`.
std::vector<Pruning> frontier_of(const std::vector<Ladder>& ladders, bool may_mix,
                                 double filter_weight = 1);

}  // namespace espalier
