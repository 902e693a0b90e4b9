// The file that a board's runtime reads.
#pragma once

#include "boards/profile.h"
#include "export/export.h"
#include "export/int8/quantize.h"
#include "pipeline/model/model_file.h"

namespace espalier {

/// Throws InputError, naming each layer that cannot go at `inputs`, or with none at the model's
/// own.
void check_readable(const Profile& profile, const Graph& graph,
                    const std::vector<Shape>& inputs = {});

/// Makes `settings` a form of int8 that all the boards take, so that the model that a run scores is
/// the one that each board gets. Returns a note for each change.
std::vector<std::string> suit_int8_to(const std::vector<Target>& boards, Quantization& settings);

/// The graph to write for the board: see `adapted_to`.
Graph graph_for(const Profile& profile, const Graph& graph, const std::vector<Shape>& inputs);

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
