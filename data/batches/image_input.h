// One image file, or one array of pixels, as a model's input.
#pragma once

#include <filesystem>

#include "data/array.h"
#include "data/codecs/image.h"
#include "graph/normalization.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// A normalised batch of one, with the channels of `model_input`, first or last as it has them.
/// It is resized to the sizes that `model_input` fixes, unless `keep_size`. Throws InputError.
Tensor image_as_input(const std::filesystem::path& path, const Shape& model_input,
                      const Normalization& normalization, bool keep_size);

/// A batch as a data set would make it of `array`, which may also be one sample with no batch axis.
/// Throws InputError.
Tensor array_as_input(Array array, const Shape& model_input, const Normalization& normalization);

}  // namespace espalier
