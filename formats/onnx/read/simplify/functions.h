// Recognises the functions that files from before their opsets spell out.
#pragma once

#include <functional>

#include "graph/graph.h"

namespace espalier::onnx_format {

/// Makes one layer of x * (1 + erf(x / sqrt(2))) * 0.5, in any order, and one of
/// x * tanh(softplus(x)). It is the last product, and `may_go` must hold for the steps before it.
void fuse_functions(Graph& graph, const std::function<bool(const Node&)>& may_go);

}  // namespace espalier::onnx_format
