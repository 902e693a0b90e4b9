#include "pipeline/config/model.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "data/codecs/npy.h"
#include "graph/builder.h"
#include "graph/rewrite.h"
#include "graph/tensor/filters.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

/// `sizes`, with one entry for each spatial axis of `input`.
Shape each_axis(std::string_view key, const Shape& sizes, const Shape& input) {
    const std::size_t rank = input.size() - 2;
    if (rank == 0) {
        throw InputError(
            "its input is a row of {} features, with no height or width\n"
            "  give model.input as channels, height, width, and put linear layers last",
            input[1]);
    }
    if (sizes.size() == rank) return sizes;
    if (sizes.size() == 1) return Shape(rank, sizes[0]);
    throw InputError(
        "its {} has {} sizes, and its input {} has {} after batch and channels\n"
        "  give one size, or one for each of those axes",
        key, sizes.size(), format_shape(input), rank);
}

Window window_of(const LayerSettings& layer, const Shape& input) {
    return {each_axis("kernel", layer.kernel, input), each_axis("stride", layer.stride, input),
            each_axis("dilation", layer.dilation, input), each_axis("pad", layer.pad, input),
            each_axis("pad", layer.pad, input)};
}

/// As PyTorch's `Upsample`.
Resize upsampling(const LayerSettings& layer, const Shape& input) {
    Resize resize{.scales = {1, 1}, .mode = layer.mode};
    for (const std::int64_t scale : each_axis("scale", layer.scale, input))
        resize.scales.push_back(static_cast<float>(scale));
    if (layer.mode == Resize::nearest) {
        resize.coordinates = Resize::asymmetric;
        resize.rounding = Resize::floor;
    } else if (layer.align_corners) {
        resize.coordinates = Resize::align_corners;
    }
    return resize;
}

/// The file may leave out leading axes of size 1.
Tensor read_filters(const std::filesystem::path& path, const Shape& shape) {
    Tensor given = read_npy(path);
    Shape padded = given.shape;
    if (padded.size() < shape.size())
        padded.insert(padded.begin(), shape.size() - padded.size(), 1);
    if (padded != shape) {
        throw InputError(
            "{}: its shape is {}, and the layer needs {}\n"
            "  save it as output channels, input channels of a group, and then the kernel",
            path.string(), format_shape(given.shape), format_shape(shape));
    }
    if (!std::ranges::all_of(given.values, [](float value) { return std::isfinite(value); }))
        throw InputError("{}: it holds a value that is not finite", path.string());
    return {shape, std::move(given.values)};
}

void rename_tensor(Graph& graph, const std::string& from, const std::string& to) {
    std::ranges::replace(graph.outputs, from, to);
    for (Node& node : graph.nodes) {
        std::ranges::replace(node.inputs, from, to);
        std::ranges::replace(node.outputs, from, to);
    }
}

/// Turns each layer into nodes: its own, and then any batch norm and activation.
class Network {
public:
    Network(const Shape& input, std::uint64_t seed) : net_(input, seed) {}

    void add(const LayerSettings& layer) {
        if (!layer.from.empty()) net_.from(end_of(layer.from[0]));
        add_own_node(layer);
        if (layer.batch_norm) add_batch_norm(layer.name + ".batch_norm");
        const std::string_view function = activation_names.of(layer.activation.function);
        add_activation(layer.type == LayerType::activation
                           ? layer.name
                           : fmt::format("{}.{}", layer.name, function),
                       layer.activation);
        ends_[layer.name] = net_.source();
    }

    /// The node that makes a layer's output. Any other name is left as it is.
    std::string end_of(const std::string& name) const {
        const auto found = ends_.find(name);
        return found == ends_.end() ? name : found->second;
    }

    Graph finish() const { return net_.finish(); }

private:
    void add_own_node(const LayerSettings& layer) {
        const Shape input = net_.shape();
        const std::string& name = layer.name;
        switch (layer.type) {
            case LayerType::conv:
            case LayerType::deconv:
                add_convolution(layer, input);
                break;
            case LayerType::linear:
                count_weights(layer.outputs, element_count(input));
                net_.linear(name, layer.outputs, layer.bias.value_or(true));
                break;
            case LayerType::max_pool:
                net_.add(name, MaxPool{window_of(layer, input)});
                break;
            case LayerType::average_pool:
                net_.add(name, AveragePool{window_of(layer, input), layer.count_padding});
                break;
            case LayerType::median_pool:
                net_.add(name, MedianPool{window_of(layer, input), layer.border, layer.ties});
                break;
            case LayerType::global_average_pool:
                net_.add(name, GlobalAveragePool{});
                break;
            case LayerType::global_max_pool:
                net_.add(name, GlobalMaxPool{});
                break;
            case LayerType::global_median_pool:
                net_.add(name, GlobalMedianPool{layer.ties});
                break;
            case LayerType::upsample:
                net_.add(name, upsampling(layer, input));
                break;
            case LayerType::flatten:
                net_.add(name, Flatten{});
                break;
            case LayerType::batch_norm:
                add_batch_norm(name);
                break;
            case LayerType::dropout:
                net_.add(name, Dropout{static_cast<float>(layer.ratio)});
                break;
            case LayerType::add:
                add_arithmetic(layer, Binary::add);
                break;
            case LayerType::sub:
                add_arithmetic(layer, Binary::sub);
                break;
            case LayerType::mul:
                add_arithmetic(layer, Binary::mul);
                break;
            case LayerType::concat:
                net_.join(name, Concat{}, sources_of(layer));
                break;
            case LayerType::activation:
                break;
        }
    }

    /// Runs before a layer's weights are made, so that a slip of the finger cannot exhaust memory.
    void count_weights(std::int64_t outputs, std::int64_t fan_in) {
        if (fan_in > (max_weights - weights_) / outputs) {
            throw InputError(
                "its {} x {} weights take the model over the limit of {}\n"
                "  make the layer narrower, or pool before it",
                outputs, fan_in, max_weights);
        }
        weights_ += outputs * fan_in;
    }

    void add_convolution(const LayerSettings& layer, const Shape& input) {
        const Window window = window_of(layer, input);
        const bool bias = layer.bias.value_or(true);
        count_weights(layer.outputs, input[1] / layer.groups * element_count(window.kernel));
        if (layer.type == LayerType::deconv) {
            const Shape extra = each_axis("output_padding", layer.output_padding, input);
            net_.deconv(layer.name, layer.outputs, {window, layer.groups, extra}, bias);
            return;
        }
        Tensor& weight =
            net_.conv(layer.name, layer.outputs, {window, layer.groups}, bias).constant(0);
        if (layer.weights) {
            weight = read_filters(*layer.weights, weight.shape);
            if (bias) net_.constant(1) = filled({layer.outputs}, 0);
        }
        if (layer.flip) weight = flip_filters(std::move(weight));
    }

    void add_batch_norm(const std::string& name) {
        count_weights(net_.shape()[1], 4);
        net_.batch_norm(name);
    }

    /// Broadcasting would line the features of a linear layer up with another layer's width.
    std::vector<std::string> sources_of(const LayerSettings& layer) {
        const Shape first = net_.shape();
        std::vector<std::string> sources;
        for (const std::string& name : layer.from) {
            const Shape& shape = net_.from(sources.emplace_back(end_of(name))).shape();
            if (shape.size() == first.size()) continue;
            throw InputError(
                "{} is {} and {} is {}, and they need as many axes as each other\n"
                "  in place of a linear layer, use a conv with kernel 1",
                excerpt(layer.from[0]), format_shape(first), excerpt(name), format_shape(shape));
        }
        return sources;
    }

    void add_arithmetic(const LayerSettings& layer, Binary::Function function) {
        const std::vector<std::string> sources = sources_of(layer);
        std::string so_far = sources[0];
        for (std::size_t i = 1; i < sources.size(); ++i) {
            const bool last = i + 1 == sources.size();
            so_far = net_.join(last ? layer.name : fmt::format("{}.{}", layer.name, i),
                               Binary{function}, {so_far, sources[i]})
                         .source();
        }
    }

    void add_activation(const std::string& name, const ActivationSettings& activation) {
        const auto unary = [&](Unary::Function function, double alpha = 0, double beta = 0) {
            net_.add(name, Unary{function, static_cast<float>(alpha), static_cast<float>(beta)});
        };
        switch (activation.function) {
            case Activation::none:
                return;
            case Activation::relu:
                net_.add(name, Relu{});
                return;
            case Activation::leaky_relu:
                return unary(Unary::leaky_relu, activation.negative_slope);
            case Activation::prelu:
                count_weights(net_.shape()[1], 1);
                net_.prelu(name);
                return;
            case Activation::relu6:
                return unary(Unary::clip, 0, 6);
            case Activation::clip:
                return unary(Unary::clip, activation.min.value_or(-HUGE_VAL),
                             activation.max.value_or(HUGE_VAL));
            case Activation::sigmoid:
                return unary(Unary::sigmoid);
            case Activation::hard_sigmoid:
                return unary(Unary::hard_sigmoid, 1.0 / 6, 0.5);
            case Activation::hard_swish:
                return unary(Unary::hard_swish);
            case Activation::tanh:
                return unary(Unary::tanh);
            case Activation::silu: {
                const std::string input = net_.source();
                const std::string gate =
                    net_.add(name + ".sigmoid", Unary{Unary::sigmoid}).source();
                net_.join(name, Binary{Binary::mul}, {input, gate});
                return;
            }
            case Activation::softmax:
            case Activation::log_softmax:
                net_.add(name, Softmax{.log = activation.function == Activation::log_softmax});
                return;
            case Activation::exp:
                return unary(Unary::exp);
            case Activation::sqrt:
                return unary(Unary::sqrt);
        }
    }

    GraphBuilder net_;
    std::map<std::string, std::string> ends_;
    std::int64_t weights_ = 0;
};

/// Cuts at `nodes`, and gives each output the name that it was asked for by.
void choose_outputs(Graph& graph, const std::vector<std::string>& nodes,
                    const std::vector<std::string>& names) {
    cut_at(graph, nodes);
    for (std::size_t i = 0; i < names.size(); ++i) {
        const std::string tensor = graph.outputs[i];
        if (tensor == names[i]) continue;
        rename_tensor(graph, names[i], unused_tensor_name(graph, names[i] + ".raw"));
        rename_tensor(graph, tensor, names[i]);
    }
}

}  // namespace

Graph build_network(const ModelSettings& model, std::uint64_t seed, const NetworkPlaces& places) {
    const auto place_of_layer = [&](std::size_t i) {
        return fmt::format("{}: layer {}", places.layers.at(i), excerpt(model.layers[i].name));
    };
    Shape input = model.input.value();
    input.insert(input.begin(), 1);
    Network network(input, seed);
    for (std::size_t i = 0; i < model.layers.size(); ++i)
        at_place(place_of_layer(i), [&] { network.add(model.layers[i]); });

    Graph graph = network.finish();
    std::map<std::string, int> readings = count_readings(graph);
    std::vector<std::string> outputs;
    for (const std::string& name : model.outputs)
        ++readings[outputs.emplace_back(network.end_of(name))];
    if (!outputs.empty())
        at_place(places.outputs, [&] { choose_outputs(graph, outputs, model.outputs); });
    for (std::size_t i = 0; i + 1 < model.layers.size(); ++i) {
        if (readings[network.end_of(model.layers[i].name)] > 0) continue;
        throw InputError(
            "{}: nothing reads it\n  name it in a later layer's `from`, list it in model.outputs, "
            "or remove it",
            place_of_layer(i));
    }
    return graph;
}

}  // namespace espalier
