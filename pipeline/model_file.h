// Whatever a command takes as MODEL, or a config as `model.from`.
#pragma once

#include <filesystem>
#include <optional>

#include "graph/graph.h"

namespace espalier {

struct ModelFile {
    /// An ONNX file, a checkpoint or a .prototxt.
    std::filesystem::path path;
    /// The .caffemodel of a .prototxt. Without one, its fillers give weights from `seed`.
    std::optional<std::filesystem::path> weights;
    /// Tensors or layers to cut at; empty for the model's own outputs.
    std::vector<std::string> outputs;
    /// None, or the shape that each input will have: for a file whose shape arithmetic needs them.
    std::vector<Shape> inputs;
    std::uint64_t seed = 1;
};

struct LoadedModel {
    Graph graph;
    std::vector<std::string> warnings;
};

bool has_extension(const std::filesystem::path& path, std::string_view lower_case_extension);

bool is_prototxt(const std::filesystem::path& path);

/// Whether it is a .prototxt with no .caffemodel.
bool has_only_fillers(const ModelFile& file);

/// Throws InputError.
LoadedModel load_model(const ModelFile& file);

}  // namespace espalier
