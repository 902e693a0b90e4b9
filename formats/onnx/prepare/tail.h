// Takes the tail that selects out of a file. write/surroundings.h puts it back.
#pragma once

#include <filesystem>

#include "formats/onnx/nodes.h"
#include "graph/graph.h"

namespace espalier::onnx_format {

/// Nothing if it has none. Otherwise the file's outputs become what the tail reads, and it loses
/// the inputs that only the tail reads. `Tail::nodes` is a model that has those inputs, the file's
/// outputs, and opsets that we can write. Each input's doc string is its position among the file's.
/// Throws InputError.
std::optional<Tail> take_tail(onnx::ModelProto& model, const std::filesystem::path& folder,
                              std::map<std::string, std::string>& metadata);

}  // namespace espalier::onnx_format
