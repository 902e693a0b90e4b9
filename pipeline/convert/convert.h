// Turns a Caffe solver file and its network into a config. docs/reference/caffe.md maps the keys.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graph/tensor/tensor.h"

namespace espalier {

struct SolverFiles {
    std::filesystem::path solver;
    /// In place of the network that the solver names.
    std::optional<std::filesystem::path> net;
    std::optional<std::filesystem::path> weights;
    /// Where the config will be written; the paths in it start at that folder.
    std::filesystem::path config;
    /// In place of the network's own input shapes, or where it gives none.
    std::vector<Shape> inputs;
};

struct Conversion {
    std::string yaml;
    /// What the user should know: which network was read, where it was cut, what to fill in.
    std::vector<std::string> notes;
};

/// Writes nothing. Throws InputError, naming the file and the line.
Conversion convert_solver(const SolverFiles& request);

}  // namespace espalier
