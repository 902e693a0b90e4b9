// The larger sections of a config, each of which lists its keys in a file of its own.
#pragma once

#include "pipeline/config/model.h"
#include "pipeline/config/values.h"
#include "trainer/settings.h"

namespace espalier {

/// Once read, every layer has its name, and every convolution and linear layer its `bias`.
ValueType<ModelSettings> model_section();

/// Once read, every stage has a name of its own.
ValueType<std::vector<StageSettings>> stage_list();

ValueType<SparsitySettings> sparsity_section(bool refits);

ValueType<Pattern> pattern_name();

/// The name of the item of `stages` at `index`: the one given, or stage1, stage2...
std::string stage_name(const Yaml& stage, std::size_t index);

}  // namespace espalier
