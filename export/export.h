// Readies a graph to ship, and checks that the file computes what the graph does.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "formats/onnx.h"
#include "graph/graph.h"

namespace espalier {

struct ExportResult {
    /// The size of the file.
    std::uint64_t bytes = 0;
    /// The size that it would have in the dense encoding, as floats.
    std::uint64_t dense_bytes = 0;
    /// The largest `relative_error` that `compare_with_source` found.
    double error = 0;
};

struct PreparedExport {
    /// The contents of the ONNX file.
    std::string file;
    ExportResult result;
    /// What the file holds.
    Graph graph;
};

/// Drops dropout, folds batch norm, flushes denormal weights and serializes; then runs ONNX's
/// checker, reads the bytes back and compares the result with the source in the reference
/// interpreter. Throws InputError if a constant is not finite, and CheckFailure if a check fails.
PreparedExport prepare_export(const Graph& source, const OnnxOptions& options);

}  // namespace espalier
