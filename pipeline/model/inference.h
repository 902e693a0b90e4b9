// The files that `infer` reads and writes.
#pragma once

#include <filesystem>

#include "graph/graph.h"
#include "graph/normalization.h"

namespace espalier {

struct InferenceInput {
    Tensor tensor;
    /// What was done to the file that the user did not ask for.
    std::vector<std::string> notes;
};

/// The shapes of `paths`, if all are arrays; otherwise none. Throws InputError.
std::vector<Shape> array_shapes(const std::vector<std::string>& paths);

/// The file for the graph's input `number`. An array of floats is taken as it is. Integers are
/// normalised as the model has `recorded`, and so is an image, which is also resized to the input
/// unless `keep_size`. Throws InputError.
InferenceInput read_input(const std::filesystem::path& path, const Graph& graph, std::size_t number,
                          const std::optional<Normalization>& recorded, bool keep_size);

/// Throws InputError for the name of a kind of picture that cannot be written.
void check_output_name(const std::filesystem::path& path);

/// Writes the graph's output `number`: as a picture or a mask if `path` ends in .png, and otherwise
/// as an .npy file. Returns warnings of what the file could not hold. Throws InputError.
std::vector<std::string> write_output(const std::filesystem::path& path, Tensor output,
                                      const Graph& graph, std::size_t number,
                                      const std::optional<Normalization>& recorded);

}  // namespace espalier
