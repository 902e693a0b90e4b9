// Decides which part of an int8 model runs in bytes, and in which steps.
//
// A tensor is made in bytes if an integer layer makes it, or a layer that only moves, picks or
// looks up such bytes. The other nodes run in floats, with a conversion wherever the two meet.
#pragma once

#include "engine/integers/bytes.h"
#include "graph/integer_layers.h"
#include "graph/shapes.h"

namespace espalier {

struct ByteStep {
    /// The first two go from floats to bytes, and back.
    enum Kind { encode, decode, conv, add, average, blend, max_pool, median, resample, copy };

    /// Of a `copy`: bytes from one of the inputs, through a table if there is one.
    struct Part {
        std::size_t input = 0;
        std::optional<ByteTable> table;
        std::int64_t count = 0, from = 0, to = 0;
        /// In place of those three, if it does not move in whole words.
        std::vector<ByteRun> runs;
    };

    Kind kind = copy;
    const Node* node = nullptr;
    /// The memory that it reads, and that it writes. Bytes go by a name of their own.
    std::vector<std::string> inputs;
    std::string output;
    /// The tensor of the graph that it makes, and its grid if it makes bytes.
    std::string tensor;
    std::optional<ByteGrid> grid;
    /// The names of the nodes that it runs besides.
    std::vector<std::string> fused;

    const IntegerLayer* layer = nullptr;
    std::vector<Part> parts;

    // What a `conv` has taken in, in order. An addition's other term is the second of the `inputs`.
    const IntegerLayer* filter = nullptr;
    std::optional<ByteTable> filter_table;
    const IntegerLayer* addition = nullptr;
    std::size_t other_term = 0;
    std::optional<ByteTable> table;
};

struct ByteSteps {
    /// Each runs once the node has had its turn, in the order of the graph.
    std::map<const Node*, std::vector<ByteStep>> after;
    /// The nodes that do not run in floats.
    std::set<const Node*> taken;
    /// Why each of the others does, by name.
    std::map<std::string, std::string> floats_because;
};

/// Whether a depthwise layer can run inside the pointwise one after it.
using IsFilter = std::function<bool(const IntegerLayer&)>;

/// The result points into `graph` and `integers`.
ByteSteps plan_byte_steps(const Graph& graph, const Shapes& shapes, const IntegerLayers& integers,
                          const IsFilter& is_filter);

}  // namespace espalier
