// How a message tells the user where to cut a model.
#pragma once

#include <string>
#include <vector>

namespace espalier {

/// The flags and the config key that cut at the tensors `cut`, quoted for a shell and for YAML.
std::string cut_advice(const std::vector<std::string>& cut);

}  // namespace espalier
