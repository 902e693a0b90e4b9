// Builds a network layer by layer, with PyTorch's initial weights.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Each layer reads the one before. A layer that does not fit throws InputError. A node's output
/// has the node's name, and its constants are NAME.weight, NAME.bias, NAME.mean and NAME.variance.
class GraphBuilder {
public:
    /// `input` includes the batch axis.
    GraphBuilder(const Shape& input, std::uint64_t seed);

    GraphBuilder& conv(const std::string& name, std::int64_t channels, const Conv& op,
                       bool bias = true);
    /// Flattens its input first, as NAME.flatten, if that has more than two axes.
    GraphBuilder& linear(const std::string& name, std::int64_t features, bool bias = true);
    GraphBuilder& batch_norm(const std::string& name, const BatchNorm& op = {});
    /// Any operator that takes no constants.
    GraphBuilder& add(const std::string& name, const Operator& op);

    /// The shape that the next layer will get.
    const Shape& shape() const { return shape_; }

    /// The graph, with its input named "input" and its output "output".
    Graph finish() const;

private:
    using Constants = std::vector<std::pair<std::string, Tensor>>;

    Constants initial_weights(const Shape& shape, bool bias);
    GraphBuilder& append(const std::string& name, const Operator& op, Constants constants);

    Graph graph_;
    Shape shape_;
    Random random_;
};

}  // namespace espalier
