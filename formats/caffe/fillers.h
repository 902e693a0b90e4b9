// Caffe's fillers, which give a layer its first weights.
#pragma once

#include "formats/caffe/prototxt.h"
#include "graph/tensor/tensor.h"

namespace espalier::caffe_format {

/// `shape` is the blob's, as Caffe lays it out. An empty `filler` gives `fallback` everywhere.
Tensor fill_blob(const Field& filler, const Shape& shape, float fallback, Random random);

}  // namespace espalier::caffe_format
