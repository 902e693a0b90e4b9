// Caffe's files to and from a graph: BVLC's, NVIDIA's and TI's. docs/reference/caffe.md says what
// is read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace espalier {

struct CaffeOptions {
    /// A .caffemodel. Without one, the network's own fillers give weights from `seed`.
    std::optional<std::filesystem::path> weights;
    /// Blobs or layers to cut at. What lies beyond them need not be supported.
    std::vector<std::string> outputs;
    /// In place of the file's: one for each input, with its batch axis.
    std::vector<Shape> inputs;
    std::uint64_t seed = 1;
};

/// A layer that the .caffemodel has no weights for, and that starts from its fillers.
struct UntrainedLayer {
    std::string name;
    /// Its constants in the graph.
    std::vector<std::string> constants;
};

struct CaffeModel {
    /// Nodes are named as their layers. Its inputs have batch 1, unless a layer mixes samples.
    Graph graph;
    /// For the user, such as the fields that are ignored.
    std::vector<std::string> warnings;
    /// Empty if there is no .caffemodel.
    std::vector<UntrainedLayer> untrained;
};

/// Reads a network's .prototxt. Throws InputError, naming the file and the line.
CaffeModel read_caffe(const std::filesystem::path& prototxt, const CaffeOptions& options = {});

bool is_caffemodel(std::string_view bytes);

/// The bytes of a copy of `caffemodel` that holds the weights of `graph`, which was read with it
/// and may have been trained, pruned and cut since. Throws InputError if batch norm was folded, or
/// the graph came from another network.
std::string caffemodel_with_weights(const std::filesystem::path& caffemodel, const Graph& graph);

}  // namespace espalier
