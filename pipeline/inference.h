// A file that `infer` is given, as one of a model's inputs.
#pragma once

#include <filesystem>

#include "data/normalization.h"
#include "graph/tensor.h"

namespace espalier {

struct InferenceInput {
    Tensor tensor;
    /// What was done to an image that the user did not ask for.
    std::vector<std::string> notes;
};

/// The shapes of `paths`, if all are .npy files; otherwise none. Throws InputError.
std::vector<Shape> array_shapes(const std::vector<std::string>& paths);

/// An .npy file is taken as it is. An image is normalised as the model has `recorded` and, unless
/// `keep_size`, resized to `model_input`. Throws InputError.
InferenceInput read_input(const std::filesystem::path& path, const Shape& model_input,
                          const std::optional<Normalization>& recorded, bool keep_size);

}  // namespace espalier
