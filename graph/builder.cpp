#include "graph/builder.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/shapes.h"

namespace espalier {

GraphBuilder::GraphBuilder(const Shape& input, std::uint64_t seed) : shape_(input), random_(seed) {
    element_count(input);
    graph_.inputs = {{"input", input}};
    graph_.outputs = {"input"};
}

GraphBuilder& GraphBuilder::conv(const std::string& name, std::int64_t channels, const Conv& op,
                                 bool bias) {
    place_window(op.window, shape_);
    if (op.groups < 1 || shape_[1] % op.groups != 0) {
        throw InputError("{} groups do not divide its {} input channels", op.groups, shape_[1]);
    }
    Shape weight{channels, shape_[1] / op.groups};
    for (const std::int64_t side : op.window.kernel) weight.push_back(side);
    return append(name, op, initial_weights(weight, bias));
}

GraphBuilder& GraphBuilder::linear(const std::string& name, std::int64_t features, bool bias) {
    if (shape_.size() != 2) add(name + ".flatten", Flatten{});
    return append(name, Linear{}, initial_weights({features, shape_[1]}, bias));
}

GraphBuilder& GraphBuilder::batch_norm(const std::string& name, const BatchNorm& op) {
    const Shape channels{shape_.at(1)};
    return append(name, op,
                  {{"weight", filled(channels, 1)},
                   {"bias", filled(channels, 0)},
                   {"mean", filled(channels, 0)},
                   {"variance", filled(channels, 1)}});
}

GraphBuilder& GraphBuilder::add(const std::string& name, const Operator& op) {
    return append(name, op, {});
}

Graph GraphBuilder::finish() const {
    Graph graph = graph_;
    if (graph.nodes.empty()) throw InputError("the model has no layers");
    graph.nodes.back().outputs = graph.outputs = {"output"};
    return graph;
}

GraphBuilder::Constants GraphBuilder::initial_weights(const Shape& shape, bool bias) {
    const std::int64_t fan_in = element_count(shape) / shape[0];
    const float bound = 1 / std::sqrt(static_cast<float>(fan_in));
    Constants constants;
    constants.emplace_back("weight", noise(shape, random_, bound));
    if (bias) constants.emplace_back("bias", noise({shape[0]}, random_, bound));
    return constants;
}

GraphBuilder& GraphBuilder::append(const std::string& name, const Operator& op,
                                   Constants constants) {
    if (name == "output" || unused_tensor_name(graph_, name) != name) {
        throw InputError("the name '{}' is taken\n  give each layer a name of its own", name);
    }
    std::vector<Shape> shapes{shape_};
    for (const auto& constant : constants) shapes.push_back(constant.second.shape);
    shape_ = output_shape(op, shapes);

    Node node{name, op, graph_.outputs, {name}};
    for (auto& constant : constants) {
        node.inputs.push_back(
            unused_tensor_name(graph_, fmt::format("{}.{}", name, constant.first)));
        graph_.constants[node.inputs.back()] = std::move(constant.second);
    }
    graph_.outputs = node.outputs;
    graph_.nodes.push_back(std::move(node));
    return *this;
}

}  // namespace espalier
