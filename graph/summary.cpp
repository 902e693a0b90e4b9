#include "graph/summary.h"

#include "base/hash.h"
#include "graph/shapes.h"
#include "graph/sharing.h"

namespace espalier {

std::vector<LayerSummary> summarize(const Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    std::vector<LayerSummary> layers;
    for (const Node& node : graph.nodes) {
        LayerSummary layer{node.name, std::string(type_name(node.op)), shapes.at(node.outputs[0])};
        if (has_weights(node)) {
            const Tensor& weight = graph.constants.at(weight_name(node));
            layer.weights = std::ssize(weight.values);
            layer.zeros = count_zeros(weight);
            const Shape& swept =
                node.is<ConvTranspose>() ? shapes.at(node.inputs[0]) : layer.output;
            layer.macs = layer.weights * swept[0] * plane_size(swept);
        } else if (node.is<MatMul>()) {
            layer.macs = element_count(layer.output) * shapes.at(node.inputs[0]).back();
        }
        layers.push_back(std::move(layer));
    }
    return layers;
}

double weight_sparsity(const Graph& graph) {
    std::int64_t weights = 0;
    std::int64_t zeros = 0;
    for (const Node& node : graph.nodes) {
        if (!has_weights(node) || borrows_weight(graph, node)) continue;
        const Tensor& weight = graph.constants.at(weight_name(node));
        weights += std::ssize(weight.values);
        zeros += count_zeros(weight);
    }
    return weights == 0 ? 0 : static_cast<double>(zeros) / static_cast<double>(weights);
}

std::uint64_t weights_fingerprint(const Graph& graph) {
    std::uint64_t hash = hash_bytes({});
    for (const auto& constant : graph.constants) {
        const std::vector<float>& values = constant.second.values;
        hash = hash_bytes(
            {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)}, hash);
    }
    return hash;
}

}  // namespace espalier
