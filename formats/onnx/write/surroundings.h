// Puts back round a graph's nodes what reading took away: the tail, and the types of its ports.
#pragma once

#include "formats/onnx/write/parts.h"

namespace espalier::onnx_format {

/// The model that `Tail::nodes` holds; an empty one if there is no tail.
onnx::ModelProto tail_model(const Graph& graph);

/// The file's outputs become the tail's.
void append_tail(onnx::GraphProto& file, const onnx::GraphProto& tail);

/// Puts a conversion at each input and output whose `port_type` is not float32.
void convert_ports(onnx::GraphProto& file, const Graph& graph, PartWriter& parts);

}  // namespace espalier::onnx_format
