// One layer as the nodes of an ONNX file.
#pragma once

#include "formats/onnx/write_parts.h"

namespace espalier::onnx_format {

/// The layer's constants must be in `file` already. `indices` names the tensors that are int64
/// there, which are those that an ArgMax made and that have only been moved since.
void write_node(const Node& node, onnx::GraphProto& file, PartWriter& parts,
                std::set<std::string>& indices);

}  // namespace espalier::onnx_format
