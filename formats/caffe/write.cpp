// A graph's weights back into the .caffemodel that they came from.
#include <cmath>

#include "formats/caffe/caffemodel.h"
#include "formats/caffe/translation.h"
#include "graph/tensor/filters.h"

namespace espalier {
namespace caffe_format {
namespace {

struct LayerBlobs {
    std::string name;
    std::string type;
    std::vector<Tensor> blobs;
};

/// Folding leaves a layer with its batch norm's output. A cut just before it leaves its own.
void refuse_folded(const Caffemodel& file, const Graph& graph) {
    std::map<std::string, const Node*> nodes;
    for (const Node& node : graph.nodes) nodes[node.name] = &node;
    for (const StoredBatchNorm& stored : file.batch_norms()) {
        if (nodes.contains(stored.name) || !nodes.contains(stored.feeder)) continue;
        const Node& feeder = *nodes.at(stored.feeder);
        const std::string& output = feeder.outputs[0];
        if (has_weights(feeder) && output != stored.bottom &&
            output != overwritten_name(feeder.name)) {
            throw InputError(
                "{} has the batch norm '{}', which the model has folded into '{}'\n"
                "  export the run's last checkpoint, which is unfolded, in place of its model.onnx",
                file.path().string(), stored.name, feeder.name);
        }
    }
}

/// A scale or a bias that has trained, and has no blob, goes into the statistics.
std::vector<LayerBlobs> batch_norm_blobs(const Graph& graph, const Node& node) {
    const auto input = [&](std::size_t index) { return graph.constants.at(node.inputs[index]); };
    const bool has_scale = node.inputs[1].ends_with(weight_suffix);
    const bool has_bias = node.inputs[2].ends_with(bias_suffix);
    const Tensor scale = input(1);
    const Tensor bias = input(2);
    Tensor mean = input(3);
    Tensor variance = input(4);
    const double epsilon = std::get<BatchNorm>(node.op).epsilon;
    for (std::size_t c = 0; c < mean.values.size(); ++c) {
        const double gain = scale.values[c];
        const double deviation = std::sqrt(variance.values[c] + epsilon) / gain;
        if (!has_bias && bias.values[c] != 0) mean.values[c] -= bias.values[c] * deviation;
        if (!has_scale && gain != 1) variance.values[c] = deviation * deviation - epsilon;
        if ((!has_scale && gain <= 0) || !std::isfinite(mean.values[c] + variance.values[c])) {
            throw InputError(
                "{} has learnt a scale or a bias that its Caffe layer cannot hold\n"
                "  give it lr_mult: 0, or put a Scale layer after it",
                place_of(node));
        }
    }
    std::vector<LayerBlobs> layers{{node.name, "BatchNorm", {mean, variance, filled({1}, 1)}}};
    if (has_scale && node.inputs[1] != node.name + weight_suffix)
        layers.push_back({node.inputs[1].substr(0, node.inputs[1].rfind('.')), "Scale", {}});
    if (has_scale) layers.back().blobs.push_back(scale);
    if (has_bias) layers.back().blobs.push_back(bias);
    return layers;
}

/// The Caffe layers that hold what the node has learnt.
std::vector<LayerBlobs> blobs_of(const Graph& graph, const Node& node) {
    if (node.is<BatchNorm>()) return batch_norm_blobs(graph, node);
    const bool prelu = node.op == Operator(Binary{Binary::prelu});
    if (!prelu && !has_weights(node)) return {};
    LayerBlobs layer{node.name, node.is<Linear>() ? "InnerProduct" : "Convolution", {}};
    for (std::size_t i = 1; i < node.inputs.size(); ++i)
        layer.blobs.push_back(graph.constants.at(node.inputs[i]));
    Tensor& weight = layer.blobs[0];
    if (prelu) {
        layer.type = "PReLU";
        weight.shape = {std::ssize(weight.values)};
    } else if (const auto* deconvolution = std::get_if<ConvTranspose>(&node.op)) {
        layer.type = "Deconvolution";
        weight = swap_filter_axes(weight, deconvolution->groups);
    }
    return {layer};
}

}  // namespace
}  // namespace caffe_format

std::string caffemodel_with_weights(const std::filesystem::path& caffemodel, const Graph& graph) {
    caffe_format::Caffemodel file(caffemodel);
    caffe_format::refuse_folded(file, graph);
    bool matched = false;
    for (const Node& node : graph.nodes) {
        for (const caffe_format::LayerBlobs& layer : caffe_format::blobs_of(graph, node)) {
            matched = matched || file.blob_count(layer.name) > 0;
            file.set_blobs(layer.name, layer.type, layer.blobs);
        }
    }
    if (!matched) {
        throw InputError(
            "{}: it has none of the model's layers\n  give the weights that the model was read "
            "with",
            caffemodel.string());
    }
    return file.serialize();
}

}  // namespace espalier
