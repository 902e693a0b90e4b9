// What goes to a board: a model, and the tests that prove it there. pack.fbs is the format.
#pragma once

#include <filesystem>

#include "runtime/pack/test_case.h"
#include "runtime/tuning.h"

namespace espalier {

struct Pack {
    Graph graph;
    /// One for each size that is checked and timed.
    std::vector<TestCase> tests;
    Tuning tuning;
    /// The size of the file that it was made from.
    std::uint64_t model_bytes = 0;

    bool operator==(const Pack&) const = default;
};

/// Equal packs give equal bytes. The tests are stored `with_digests`. Throws InputError if it is
/// too large for one file.
std::string serialize_pack(const Pack& pack);

/// A checksum of the layers and their weights, in hexadecimal.
std::string model_identity(const Graph& graph);

/// Whether the bytes begin as a pack's do.
bool is_pack(std::string_view bytes);

/// Checks the checksum, the structure, the graph and the tests, in that order. Throws InputError.
Pack parse_pack(std::string_view bytes);

/// The same, and an error names the file.
Pack read_pack(const std::filesystem::path& path);

/// A graph alone, on its way to another process of the same program. The bytes are no pack.
std::string serialize_graph(const Graph& graph);
Graph parse_graph(const std::string& bytes);

}  // namespace espalier
