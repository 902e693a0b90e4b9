// The file that a board's runtime reads.
#pragma once

#include "boards/profile.h"
#include "export/export.h"
#include "pipeline/model_file.h"

namespace espalier {

/// Throws InputError, naming each layer that cannot go.
void check_readable(const Profile& profile, const Graph& graph);

/// How to write ONNX for the board: in `encoding` if that is given, and at `inputs` if the board
/// needs fixed shapes; with none, at the model's own. Throws InputError if it cannot read that.
OnnxOptions onnx_options_for(const Profile& profile, const Graph& graph,
                             std::optional<Encoding> encoding, const std::vector<Shape>& inputs);

struct BoardFile {
    std::string bytes;
    std::string_view extension;
};

/// `graph` is what `file` holds.
BoardFile export_for(const Profile& profile, const ModelFile& file, const Graph& graph,
                     const std::vector<Shape>& inputs);

}  // namespace espalier
