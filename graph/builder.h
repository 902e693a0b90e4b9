// Builds a network layer by layer, with PyTorch's initial weights.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Each layer reads the one before, unless `from` or `join` says otherwise. A layer that does not
/// fit throws InputError. A node's output has the node's name, and its constants are NAME.weight,
/// NAME.bias, NAME.mean and NAME.variance.
class GraphBuilder {
public:
    /// `input` includes the batch axis.
    GraphBuilder(const Shape& input, std::uint64_t seed);

    GraphBuilder& conv(const std::string& name, std::int64_t channels, const Conv& op,
                       bool bias = true);
    GraphBuilder& deconv(const std::string& name, std::int64_t channels, const ConvTranspose& op,
                         bool bias = true);
    /// Flattens its input first, as NAME.flatten, if that has more than two axes.
    GraphBuilder& linear(const std::string& name, std::int64_t features, bool bias = true);
    GraphBuilder& batch_norm(const std::string& name, const BatchNorm& op = {});
    /// A layer or an instance norm, with noise for its scale and its bias.
    GraphBuilder& sample_norm(const std::string& name, const Operator& op);
    /// With a slope of 0.25 for each channel.
    GraphBuilder& prelu(const std::string& name);
    /// Any operator that takes no constants.
    GraphBuilder& add(const std::string& name, const Operator& op);

    /// The next layer reads the layer `source`, or "input".
    GraphBuilder& from(const std::string& source);
    /// An operator that reads several layers.
    GraphBuilder& join(const std::string& name, const Operator& op,
                       const std::vector<std::string>& sources);

    /// The constant at `index` among those of the last layer: its weight, and then its bias.
    Tensor& constant(std::size_t index);

    /// The layer that the next one will read, and its shape.
    const std::string& source() const { return source_; }
    const Shape& shape() const { return shapes_.at(source_); }

    /// The graph, with its input named "input" and its output "output".
    Graph finish() const;

private:
    using Constants = std::vector<std::pair<std::string, Tensor>>;

    Constants initial_weights(const Shape& shape, std::int64_t fan_in, bool bias);
    Constants initial_filters(std::int64_t channels, const Window& window, std::int64_t groups,
                              bool transposed, bool bias);
    GraphBuilder& append(const std::string& name, const Operator& op,
                         const std::vector<std::string>& sources, Constants constants);

    Graph graph_;
    std::map<std::string, Shape> shapes_;
    std::string source_ = "input";
    Random random_;
};

}  // namespace espalier
