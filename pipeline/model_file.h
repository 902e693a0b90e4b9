// Whatever a command takes as MODEL.
#pragma once

#include <filesystem>

#include "graph/graph.h"

namespace espalier {

/// An ONNX file or a checkpoint, told apart by their contents. Throws InputError.
Graph load_model(const std::filesystem::path& path);

}  // namespace espalier
