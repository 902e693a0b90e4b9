// The configs of a search's trials.
#pragma once

#include "pipeline/compress/ladders.h"

namespace espalier {

/// With no stages. If it is not `rounded`, it only exports the source.
Config plain_recipe(const SearchSetting& setting, bool rounded);

/// `plain`, with a stage that refits for each step.
Config pruning_recipe(const SearchSetting& setting, Config plain, const Pruning& pruning,
                      const RefitSettings& refit);

/// Whether the labels are of a kind that a stage can learn from.
bool can_learn(const SearchSetting& setting);

/// With a last stage that mends the loss by training: in int8 if nothing is pruned. `cautious` has
/// it find its own rate.
Config with_training(const SearchSetting& setting, Config recipe, std::int64_t iterations,
                     bool cautious);

/// "filters in 8 layers, 1x4 in 12 layers, refitted, trained for 2,000 iterations, int8".
std::string describe_recipe(const Config& recipe);

}  // namespace espalier
