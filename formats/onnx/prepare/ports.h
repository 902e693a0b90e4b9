// Turns a file's inputs and outputs of halves, bytes and the like into floats, and records in
// `metadata` what they were. graph/ports.h reads that record.
#pragma once

#include <filesystem>
#include <map>

#include "formats/onnx/nodes.h"

namespace espalier::onnx_format {

/// For a file of our own: takes out the nodes that writing put at those ports.
void strip_conversions(onnx::GraphProto& file, const std::filesystem::path& folder,
                       std::map<std::string, std::string>& metadata);

/// For any file whose halves have been replaced. An input of bytes that no DequantizeLinear reads
/// keeps its type, since the reader must watch what is done with its integers.
void make_ports_floats(onnx::GraphProto& file, const std::filesystem::path& folder,
                       std::map<std::string, std::string>& metadata);

}  // namespace espalier::onnx_format
