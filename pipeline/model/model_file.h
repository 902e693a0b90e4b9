// Whatever a command takes as MODEL, or a config as `model.from`.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/pack/pack.h"
#include "trainer/settings.h"

namespace espalier {

struct ModelFile {
    /// An ONNX file, a checkpoint, a pack or a .prototxt.
    std::filesystem::path path;
    /// The .caffemodel of a .prototxt. Without one, its fillers give weights from `seed`.
    std::optional<std::filesystem::path> weights;
    /// Tensors or layers to cut at; empty for the model's own outputs.
    std::vector<std::string> outputs;
    /// None, or a shape for each input, whose sizes after the batch replace the file's.
    std::vector<Shape> inputs;
    std::uint64_t seed = 1;
    /// Makes the model ask for halves.
    bool half = false;
    /// Whether a file that asks for them still does. Only a model that is just run may.
    bool keeps_halves = false;
};

struct LoadedModel {
    Graph graph;
    std::vector<std::string> warnings;
    /// Those of a pack.
    std::vector<TestCase> tests;
    Tuning tuning;
};

bool has_extension(const std::filesystem::path& path, std::string_view lower_case_extension);

bool is_prototxt(const std::filesystem::path& path);

/// Whether it is a .prototxt with no .caffemodel.
bool has_only_fillers(const ModelFile& file);

/// Throws InputError, also if a .caffemodel lacks a layer that none of `stages` trains on targets.
LoadedModel load_model(const ModelFile& file, const std::vector<StageSettings>& stages = {});

/// For a model that is only described. Layers that a .caffemodel lacks get a warning.
LoadedModel load_model_to_inspect(const ModelFile& file);

/// The files that hold the weights of a model that loads, external data included.
std::set<std::filesystem::path> weight_files(const ModelFile& file);

/// The size of those files.
std::uint64_t stored_bytes(const ModelFile& file);

/// For a model that is about to be run on inputs of `shapes`. It keeps its own sizes, unless its
/// file cannot be read without knowing them.
LoadedModel load_model_for(ModelFile file, const std::vector<Shape>& shapes);

/// `graph`, with those input shapes. Throws InputError unless its layers accept them.
Graph with_input_shapes(Graph graph, const std::vector<Shape>& shapes);

}  // namespace espalier
