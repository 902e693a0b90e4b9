// What each of a file's nodes is called, and which of them the wanted outputs need.
#pragma once

#include "formats/onnx/read/collapse.h"
#include "formats/onnx/read/draft.h"

namespace espalier::onnx_format {

/// One for each node, whatever is cut off. An unnamed node is named for its operator and its place
/// among those: conv1, conv2.
std::vector<std::string> name_layers(const onnx::GraphProto& file, const Collapses& collapses,
                                     UniqueNames& names);

/// For each of `cut`, the tensor of that name, or else the first output of the node that the layer
/// of that name comes from. Throws InputError, with the nearest name.
std::vector<std::string> tensors_to_cut_at(const onnx::GraphProto& file, const Wiring& wiring,
                                           const std::vector<std::string>& layers,
                                           const std::vector<std::string>& cut);

/// `wanted`, and every tensor that they are made from.
std::set<std::string> needed_tensors(const Wiring& wiring, std::vector<std::string> wanted);

}  // namespace espalier::onnx_format
