// ONNX's own converter between opsets. It is slow to compile, so it is kept here.
#pragma once

#include <onnx/onnx_pb.h>

namespace espalier::onnx_format {

/// Respells a tail from before the opset that we write. It reads the floats `entering`, which it
/// does not declare. Throws InputError.
void upgrade_opset(onnx::ModelProto& tail, const std::vector<std::string>& entering);

}  // namespace espalier::onnx_format
