// One layer as the nodes of an ONNX file.
#pragma once

#include "formats/onnx/write/parts.h"

namespace espalier::onnx_format {

/// The layer's constants must be in `file` already. `indices` are the graph's `index_tensors`,
/// which are int64 there.
void write_node(const Node& node, onnx::GraphProto& file, PartWriter& parts,
                const std::set<std::string>& indices);

}  // namespace espalier::onnx_format
