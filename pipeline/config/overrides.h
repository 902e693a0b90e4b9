// --set flags, applied to a config's tree before it is read.
#pragma once

#include "pipeline/config/yaml.h"

namespace espalier {

/// `assignment` is KEY=VALUE. A wrong key or value is found when the tree is read, and has the
/// flag as its place. Throws InputError if KEY cannot lead anywhere, or VALUE is not YAML.
void apply_override(Yaml& config, std::string_view assignment);

}  // namespace espalier
