// Other views of a photograph, for where there are too few.
#pragma once

#include "base/random.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// Of a model's inputs. Only colour pictures are sure to look as usual when they are varied.
bool are_photographs(const std::vector<Shape>& inputs);

/// Zooms in on one picture of a batch.
void vary(Tensor& pictures, std::int64_t row, bool mirrored, Random random);

}  // namespace espalier
