// What a config's `model` section asks for, and the graph that its layers make.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace espalier {

enum class LayerType {
    conv,
    linear,
    max_pool,
    average_pool,
    median_pool,
    global_average_pool,
    flatten,
    batch_norm,
    relu
};
inline constexpr Names<LayerType, 9> layer_type_names{{"conv", "linear", "max_pool", "average_pool",
                                                       "median_pool", "global_average_pool",
                                                       "flatten", "batch_norm", "relu"}};

enum class Activation { none, relu };
inline constexpr Names<Activation, 2> activation_names{{"none", "relu"}};

/// One item of `layers`. A field that its type has no key for keeps its default.
struct LayerSettings {
    LayerType type = LayerType::conv;
    std::string name;
    /// A convolution's `channels`, or a linear layer's `features`.
    std::int64_t outputs = 0;
    /// One size for all spatial axes, or one for each.
    Shape kernel;
    Shape stride{1};
    Shape pad{0};
    Shape dilation{1};
    std::int64_t groups = 1;
    /// Set for convolutions and linear layers. The default is true, unless batch norm comes next.
    std::optional<bool> bias;
    bool batch_norm = false;
    Activation activation = Activation::none;
    bool count_padding = true;
    Border border = Border::replicate;
    Ties ties = Ties::pick;

    bool operator==(const LayerSettings&) const = default;
};

/// Either `from`, or `layers` with `input`.
struct ModelSettings {
    std::optional<std::filesystem::path> from;
    /// Whether the zeros in the weights of `from` stay zero in training.
    bool keep_zeros = true;
    /// One sample's shape, with no batch axis. With `from`, it fixes the sizes that are free.
    std::optional<Shape> input;
    std::vector<LayerSettings> layers;

    bool operator==(const ModelSettings&) const = default;
};

/// The network of `model.layers`, with seeded initial weights. A layer that does not fit throws
/// InputError at its entry in `places`.
Graph build_network(const ModelSettings& model, std::uint64_t seed,
                    const std::vector<std::string>& places);

}  // namespace espalier
