// One image file as a model's input.
#pragma once

#include <filesystem>

#include "data/image.h"
#include "data/normalization.h"
#include "graph/tensor.h"

namespace espalier {

/// A normalised batch of one, with the channels of `model_input`, first or last as it has them.
/// It is resized to the sizes that `model_input` fixes, unless `keep_size`. Throws InputError.
Tensor image_as_input(const std::filesystem::path& path, const Shape& model_input,
                      const Normalization& normalization, bool keep_size);

}  // namespace espalier
