#include "graph/builder.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/operators/axes.h"
#include "graph/shapes.h"

namespace espalier {

GraphBuilder::GraphBuilder(const Shape& input, std::uint64_t seed) : random_(seed) {
    element_count(input);
    graph_.inputs = {{source_, input}};
    shapes_[source_] = input;
}

GraphBuilder& GraphBuilder::conv(const std::string& name, std::int64_t channels, const Conv& op,
                                 bool bias) {
    place_window(op.window, shape());
    return append(name, op, {source_},
                  initial_filters(channels, op.window, op.groups, false, bias));
}

GraphBuilder& GraphBuilder::deconv(const std::string& name, std::int64_t channels,
                                   const ConvTranspose& op, bool bias) {
    place_transposed(op.window, op.output_padding, shape());
    return append(name, op, {source_}, initial_filters(channels, op.window, op.groups, true, bias));
}

GraphBuilder& GraphBuilder::linear(const std::string& name, std::int64_t features, bool bias) {
    if (shape().size() != 2) add(name + ".flatten", Flatten{});
    return append(name, Linear{}, {source_},
                  initial_weights({features, shape()[1]}, shape()[1], bias));
}

GraphBuilder& GraphBuilder::batch_norm(const std::string& name, const BatchNorm& op) {
    const Shape channels{shape().at(1)};
    return append(name, op, {source_},
                  {{"weight", filled(channels, 1)},
                   {"bias", filled(channels, 0)},
                   {"mean", filled(channels, 0)},
                   {"variance", filled(channels, 1)}});
}

GraphBuilder& GraphBuilder::sample_norm(const std::string& name, const Operator& op) {
    const auto* layer = std::get_if<LayerNorm>(&op);
    const Shape each =
        layer != nullptr ? norm_axes(*layer, shape()).parameters : Shape{shape().at(1)};
    return append(name, op, {source_},
                  {{"weight", noise(each, random_)}, {"bias", noise(each, random_)}});
}

GraphBuilder& GraphBuilder::prelu(const std::string& name) {
    Shape slope(shape().size() - 1, 1);
    slope.at(0) = shape().at(1);
    return append(name, Binary{Binary::prelu}, {source_}, {{"weight", filled(slope, 0.25F)}});
}

GraphBuilder& GraphBuilder::add(const std::string& name, const Operator& op) {
    return append(name, op, {source_}, {});
}

GraphBuilder& GraphBuilder::from(const std::string& source) {
    if (!shapes_.contains(source)) {
        std::vector<std::string> known;
        for (const auto& earlier : shapes_) known.push_back(earlier.first);
        throw InputError("no earlier layer is called '{}'\n  the nearest name is '{}'", source,
                         nearest_word(source, known));
    }
    source_ = source;
    return *this;
}

GraphBuilder& GraphBuilder::join(const std::string& name, const Operator& op,
                                 const std::vector<std::string>& sources) {
    return append(name, op, sources, {});
}

Tensor& GraphBuilder::constant(std::size_t index) {
    return graph_.constants.at(graph_.nodes.back().inputs.at(1 + index));
}

Graph GraphBuilder::finish() const {
    Graph graph = graph_;
    if (graph.nodes.empty()) throw InputError("the model has no layers");
    graph.nodes.back().outputs = graph.outputs = {"output"};
    return graph;
}

GraphBuilder::Constants GraphBuilder::initial_filters(std::int64_t channels, const Window& window,
                                                      std::int64_t groups, bool transposed,
                                                      bool bias) {
    if (groups < 1 || shape()[1] % groups != 0)
        throw InputError("{} groups do not divide its {} input channels", groups, shape()[1]);
    Shape weight{channels, shape()[1] / groups};
    for (const std::int64_t side : window.kernel) weight.push_back(side);
    // PyTorch takes the fan-in from its weight's second axis, which for a transposed convolution
    // holds the outputs.
    const std::int64_t fan = transposed ? std::max<std::int64_t>(1, channels / groups) : weight[1];
    return initial_weights(weight, element_count(weight) / weight[0] / weight[1] * fan, bias);
}

GraphBuilder::Constants GraphBuilder::initial_weights(const Shape& shape, std::int64_t fan_in,
                                                      bool bias) {
    const float bound = 1 / std::sqrt(static_cast<float>(fan_in));
    Constants constants;
    constants.emplace_back("weight", noise(shape, random_, bound));
    if (bias) constants.emplace_back("bias", noise({shape[0]}, random_, bound));
    return constants;
}

GraphBuilder& GraphBuilder::append(const std::string& name, const Operator& op,
                                   const std::vector<std::string>& sources, Constants constants) {
    if (name == "output" || unused_tensor_name(graph_, name) != name) {
        throw InputError("the name '{}' is taken\n  give each layer a name of its own", name);
    }
    Node node{name, op, sources, {name}};
    std::vector<Shape> shapes;
    for (const std::string& source : node.inputs) shapes.push_back(from(source).shape());
    for (const auto& constant : constants) shapes.push_back(constant.second.shape);
    shapes_.emplace(name, output_shape(op, shapes));

    for (auto& constant : constants) {
        node.inputs.push_back(
            unused_tensor_name(graph_, fmt::format("{}.{}", name, constant.first)));
        graph_.constants[node.inputs.back()] = std::move(constant.second);
    }
    source_ = name;
    graph_.nodes.push_back(std::move(node));
    return *this;
}

}  // namespace espalier
