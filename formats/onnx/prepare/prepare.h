// Undoes what converters leave in a file, so that its layers can be read one by one, as floats.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "graph/graph.h"

namespace espalier::onnx_format {

/// What was taken out of a file, for the graph to keep.
struct Surroundings {
    /// The types of its inputs and outputs, and whether the tail fixes the batch.
    std::map<std::string, std::string> metadata;
    std::optional<Tail> tail;
};

/// External data is looked for in `folder`. A file that is to be cut elsewhere keeps its tail.
/// Throws InputError.
Surroundings prepare_file(onnx::ModelProto& model, const std::filesystem::path& folder,
                          bool takes_tail);

}  // namespace espalier::onnx_format
