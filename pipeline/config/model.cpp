#include "pipeline/config/model.h"

#include "base/error.h"
#include "graph/builder.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

/// A gigabyte of floats, which leaves room for gradients and fits an ONNX file.
constexpr std::int64_t max_weights = std::int64_t{1} << 28;

Window window_of(const LayerSettings& layer, const Shape& input) {
    const std::size_t rank = input.size() - 2;
    if (rank == 0) {
        throw InputError(
            "its input is a row of {} features, with no height or width\n"
            "  give model.input as channels, height, width, and put linear layers last",
            input[1]);
    }
    const auto each_axis = [&](std::string_view key, const Shape& sizes) {
        if (sizes.size() == 1) return Shape(rank, sizes[0]);
        if (sizes.size() == rank) return sizes;
        throw InputError(
            "its {} has {} sizes, and its input {} has {} after batch and channels\n"
            "  give one size, or one for each of those axes",
            key, sizes.size(), format_shape(input), rank);
    };
    return {each_axis("kernel", layer.kernel), each_axis("stride", layer.stride),
            each_axis("dilation", layer.dilation), each_axis("pad", layer.pad),
            each_axis("pad", layer.pad)};
}

/// Runs before a layer's weights are made, so that a slip of the finger cannot exhaust memory.
void count_weights(std::int64_t outputs, std::int64_t fan_in, std::int64_t& total) {
    if (fan_in > (max_weights - total) / outputs) {
        throw InputError(
            "its {} x {} weights take the model over the limit of {}\n"
            "  make the layer narrower, or pool before it",
            outputs, fan_in, max_weights);
    }
    total += outputs * fan_in;
}

void add_layer(const LayerSettings& layer, GraphBuilder& net, std::int64_t& weights) {
    const Shape input = net.shape();
    switch (layer.type) {
        case LayerType::conv: {
            const Conv conv{window_of(layer, input), layer.groups};
            count_weights(layer.outputs, input[1] / conv.groups * element_count(conv.window.kernel),
                          weights);
            net.conv(layer.name, layer.outputs, conv, layer.bias.value_or(true));
            break;
        }
        case LayerType::linear:
            count_weights(layer.outputs, element_count(input), weights);
            net.linear(layer.name, layer.outputs, layer.bias.value_or(true));
            break;
        case LayerType::max_pool:
            net.add(layer.name, MaxPool{window_of(layer, input)});
            break;
        case LayerType::average_pool:
            net.add(layer.name, AveragePool{window_of(layer, input), layer.count_padding});
            break;
        case LayerType::median_pool:
            net.add(layer.name, MedianPool{window_of(layer, input), layer.border, layer.ties});
            break;
        case LayerType::global_average_pool:
            net.add(layer.name, GlobalAveragePool{});
            break;
        case LayerType::flatten:
            net.add(layer.name, Flatten{});
            break;
        case LayerType::batch_norm:
            count_weights(input[1], 4, weights);
            net.batch_norm(layer.name);
            break;
        case LayerType::relu:
            net.add(layer.name, Relu{});
            break;
    }
    if (layer.batch_norm) {
        add_layer({.type = LayerType::batch_norm, .name = layer.name + ".batch_norm"}, net,
                  weights);
    }
    if (layer.activation == Activation::relu) net.add(layer.name + ".relu", Relu{});
}

}  // namespace

Graph build_network(const ModelSettings& model, std::uint64_t seed,
                    const std::vector<std::string>& places) {
    Shape input = model.input.value();
    input.insert(input.begin(), 1);
    GraphBuilder net(input, seed);
    std::int64_t weights = 0;
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
        const LayerSettings& layer = model.layers[i];
        at_place(fmt::format("{}: layer {}", places.at(i), excerpt(layer.name)),
                 [&] { add_layer(layer, net, weights); });
    }
    return net.finish();
}

}  // namespace espalier
