// What each of a file's nodes is called, and which of them the wanted outputs need.
#pragma once

#include "formats/onnx/read/collapse.h"
#include "formats/onnx/read/draft.h"

namespace espalier::onnx_format {

/// One for each node, whatever is cut off. An unnamed node is named for its operator and its place
/// among those: conv1, conv2.
std::vector<std::string> name_layers(const onnx::GraphProto& file, const Collapses& collapses,
                                     UniqueNames& names);

/// Calls a layer `layer3.0.conv2` if its weight is `layer3.0.conv2.weight`, or its bias is named
/// likewise, and if no layer has that name. Its name so far becomes its alias.
void name_after_weights(Graph& graph);

/// `cut`, with the tensor that a layer makes in place of each name that it would only get from
/// `name_after_weights`, or that is its alias in a file of our own.
std::vector<std::string> with_names_from_weights(const onnx::GraphProto& file, const Wiring& wiring,
                                                 const std::vector<std::string>& layers,
                                                 std::vector<std::string> cut);

/// For each of `cut`, the tensor of that name, or else the first output of the node that the layer
/// of that name comes from. Throws InputError, with the nearest name.
std::vector<std::string> tensors_to_cut_at(const onnx::GraphProto& file, const Wiring& wiring,
                                           const std::vector<std::string>& layers,
                                           const std::vector<std::string>& cut);

/// `wanted`, and every tensor that they are made from.
std::set<std::string> needed_tensors(const Wiring& wiring, std::vector<std::string> wanted);

}  // namespace espalier::onnx_format
