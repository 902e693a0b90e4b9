// The ways that weights can be stored in an ONNX file. docs/reference/onnx.md describes them.
#pragma once

#include "base/names.h"

namespace espalier {

enum class Encoding { dense, sparse, packed };
inline constexpr Names<Encoding, 3> encoding_names{{"dense", "sparse", "packed"}};

}  // namespace espalier
