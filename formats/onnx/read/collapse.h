// Recognises tagged expansions: each is generated again from its tag, and must equal the file's
// nodes. The names of inner tensors and the order of the nodes do not matter.
#pragma once

#include <set>

#include "formats/onnx/read/constants.h"
#include "formats/onnx/tag.h"

namespace espalier::onnx_format {

/// Who makes and who reads each tensor of a file.
struct Wiring {
    std::map<std::string, const onnx::NodeProto*> makers;
    /// An output of the graph counts as a read.
    std::map<std::string, int> reads;
};

/// Throws InputError if two nodes make one tensor.
Wiring trace_wiring(const onnx::GraphProto& file);

struct Collapsed {
    Tag tag;
    std::vector<std::string> arguments;
};

struct Collapses {
    /// By the last node of each expansion.
    std::map<const onnx::NodeProto*, Collapsed> found;
    /// Their other nodes.
    std::set<const onnx::NodeProto*> absorbed;
    /// Why the first tag that was not honoured was not. Its nodes stay ordinary ones.
    std::string first_failure;
};

Collapses find_expansions(const onnx::GraphProto& file, const Wiring& wiring,
                          const Constants& constants);

}  // namespace espalier::onnx_format
