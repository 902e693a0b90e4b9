// Decodes one stored tensor. Nothing is allocated until the data is known to fit the shape.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <set>

#include "graph/tensor/tensor.h"

namespace espalier::onnx_format {

/// Throws InputError if a size is negative or the shape is over a limit. A size may be 0.
Shape stored_shape(const google::protobuf::RepeatedField<std::int64_t>& dims);

/// As `element_count`, but a size may be 0.
std::int64_t stored_count(const Shape& shape);

std::string element_type_name(std::int32_t type);

/// The files in `folder` that the graph's initializers name.
std::set<std::filesystem::path> external_files(const onnx::GraphProto& graph,
                                               const std::filesystem::path& folder);

// These throw InputError on another element type. External data must be inside `folder`.
std::vector<float> decode_floats(const onnx::TensorProto& tensor,
                                 const std::filesystem::path& folder);
std::vector<double> decode_doubles(const onnx::TensorProto& tensor,
                                   const std::filesystem::path& folder);
/// Takes int64, int32, int8, uint8 and bool.
std::vector<std::int64_t> decode_integers(const onnx::TensorProto& tensor,
                                          const std::filesystem::path& folder);
/// Takes int8, uint8 and int32, and float32 too.
std::vector<float> decode_levels(const onnx::TensorProto& tensor,
                                 const std::filesystem::path& folder);

/// Makes a tensor of halves one of floats. Any other stays as it is.
void widen_halves(onnx::TensorProto& tensor, const std::filesystem::path& folder);

/// Brings external data into the tensor.
void load_external(onnx::TensorProto& tensor, const std::filesystem::path& folder);

/// One of those that give floats.
using Decoder = std::vector<float> (*)(const onnx::TensorProto&, const std::filesystem::path&);

Tensor decode_sparse(const onnx::SparseTensorProto& sparse, const std::filesystem::path& folder,
                     Decoder decoder);

}  // namespace espalier::onnx_format
