// What a config's `model` section asks for, and the graph that its layers make.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "trainer/detector/settings.h"
#include "trainer/settings.h"

namespace espalier {

/// `activation` has no word of its own: such a layer is written as its function.
enum class LayerType {
    conv,
    deconv,
    linear,
    max_pool,
    average_pool,
    median_pool,
    global_average_pool,
    global_max_pool,
    global_median_pool,
    upsample,
    flatten,
    batch_norm,
    dropout,
    add,
    sub,
    mul,
    concat,
    activation
};
inline constexpr Names<LayerType, 17> layer_type_names{
    {"conv", "deconv", "linear", "max_pool", "average_pool", "median_pool", "global_average_pool",
     "global_max_pool", "global_median_pool", "upsample", "flatten", "batch_norm", "dropout", "add",
     "sub", "mul", "concat"}};

enum class Activation {
    none,
    relu,
    leaky_relu,
    prelu,
    relu6,
    clip,
    sigmoid,
    hard_sigmoid,
    hard_swish,
    tanh,
    silu,
    softmax,
    log_softmax,
    exp,
    sqrt
};
inline constexpr Names<Activation, 15> activation_names{
    {"none", "relu", "leaky_relu", "prelu", "relu6", "clip", "sigmoid", "hard_sigmoid",
     "hard_swish", "tanh", "silu", "softmax", "log_softmax", "exp", "sqrt"}};

struct ActivationSettings {
    Activation function = Activation::none;
    double negative_slope = 0.01;
    /// The ends of `clip`; one that is unset is open.
    std::optional<double> min;
    std::optional<double> max;

    bool operator==(const ActivationSettings&) const = default;
};

/// One item of `layers`. A field that its type has no key for keeps its default.
struct LayerSettings {
    LayerType type = LayerType::conv;
    std::string name;
    /// The layers that it reads; empty for the one before.
    std::vector<std::string> from;
    /// A convolution's `channels`, or a linear layer's `features`.
    std::int64_t outputs = 0;
    /// One size for all spatial axes, or one for each.
    Shape kernel;
    Shape stride{1};
    Shape pad{0};
    Shape dilation{1};
    Shape output_padding{0};
    Shape scale{2};
    std::int64_t groups = 1;
    /// An .npy file, in place of seeded initial weights.
    std::optional<std::filesystem::path> weights;
    bool flip = false;
    /// Set for layers with weights. The default is true, unless batch norm comes next.
    std::optional<bool> bias;
    bool batch_norm = false;
    ActivationSettings activation;
    bool count_padding = true;
    Border border = Border::replicate;
    Ties ties = Ties::pick;
    double softness = 0;
    Resize::Mode mode = Resize::nearest;
    bool align_corners = false;
    double ratio = 0.5;

    bool operator==(const LayerSettings&) const = default;
};

/// Either `from`, or `layers` with `input`.
struct ModelSettings {
    std::optional<std::filesystem::path> from;
    /// Whether the zeros in the weights of `from` stay zero in training.
    bool keep_zeros = true;
    /// One sample's shape, with no batch axis. With `from`, it replaces the file's.
    std::optional<Shape> input;
    std::vector<LayerSettings> layers;
    /// The .caffemodel, where `from` is a .prototxt.
    std::optional<std::filesystem::path> weights;
    /// Where the model is cut; empty for its own outputs.
    std::vector<std::string> outputs;
    /// Unset if it is to be read from the data's targets, or else from the model's last layers.
    std::optional<Task> task;
    std::optional<DetectorSettings> detector;

    bool operator==(const ModelSettings&) const = default;
};

/// Where each of `layers`, and `outputs`, were written.
struct NetworkPlaces {
    std::vector<std::string> layers;
    std::string outputs;
};

/// The network of `model.layers`, with seeded initial weights. A layer that does not fit, or that
/// nothing reads, throws InputError at its place.
Graph build_network(const ModelSettings& model, std::uint64_t seed, const NetworkPlaces& places);

}  // namespace espalier
