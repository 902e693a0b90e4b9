// The keys of the model section, and of each type of layer.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "pipeline/config/fields.h"
#include "pipeline/config/sections.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

constexpr std::size_t max_layers = 2000;
constexpr std::size_t max_joined = 100;
constexpr std::int64_t max_scale = 1024;

ValueType<Shape> sizes(std::int64_t least, std::int64_t most = max_count) {
    return list_of(whole_number(least, most), 1);
}

/// An item is `TYPE` or `TYPE: {KEYS}`, with TYPE one of `types`. Returns its keys, as a section
/// under the key TYPE. `noun` and `example` are for messages.
Yaml typed_section(const Yaml& item, const std::vector<std::string>& types, std::string_view noun,
                   std::string_view example) {
    const bool is_map = item.kind == Yaml::Kind::map;
    if (item.kind != Yaml::Kind::scalar && !(is_map && item.items.size() == 1)) {
        throw(is_map && item.items.size() > 1 ? item.items[1] : item)
            .error(
                "each {} is one type, with its keys inside it\n"
                "  write it like `{}`, or indent its keys further",
                noun, example);
    }
    Yaml keys =
        is_map ? item.items[0] : Yaml{.key = item.text, .source = item.source, .line = item.line};
    if (std::ranges::find(types, lower_case(keys.key)) == types.end()) {
        throw keys.error("unknown {} type {}\n  the nearest is '{}'\n  the types are {}", noun,
                         excerpt(keys.key), nearest_word(keys.key, types), fmt::join(types, ", "));
    }
    return keys;
}

Yaml typed_item(std::string_view type, Yaml keys) {
    if (keys.items.empty()) return {.kind = Yaml::Kind::scalar, .text = std::string(type)};
    keys.key = type;
    return {.kind = Yaml::Kind::map, .items = {std::move(keys)}};
}

void activation_keys(Fields& fields, ActivationSettings& activation) {
    if (activation.function == Activation::leaky_relu)
        fields.optional("negative_slope", activation.negative_slope, number(any_value));
    if (activation.function != Activation::clip) return;
    fields.optional("min", activation.min, number(any_value));
    fields.optional("max", activation.max, number(any_value));
    if (!activation.min && !activation.max) {  // PyTorch's Hardtanh
        activation.min = -1;
        activation.max = 1;
    }
    fields.check(!activation.min || !activation.max || *activation.min < *activation.max, "max",
                 "max must be above min");
}

ActivationSettings read_activation(const Yaml& item) {
    const Yaml keys =
        typed_section(item, {activation_names.words.begin(), activation_names.words.end()},
                      "activation", "{leaky_relu: {negative_slope: 0.1}}");
    ActivationSettings activation{activation_names.parse(keys.key)};
    read_section(keys, activation_keys, activation);
    return activation;
}

Yaml write_activation(const ActivationSettings& activation) {
    return typed_item(activation_names.of(activation.function),
                      section(activation_keys).write(activation));
}

void activation_key(Fields& fields, LayerSettings& layer) {
    fields.optional("activation", layer.activation,
                    ValueType<ActivationSettings>{read_activation, write_activation});
}

void pool_keys(Fields& fields, LayerSettings& layer) {
    fields.required("kernel", layer.kernel, sizes(1));
    fields.optional("stride", layer.stride, sizes(1), layer.kernel);
    fields.optional("pad", layer.pad, sizes(0));
}

/// Annealing divides the least by the stage's iterations, and its inverse must still be a float.
constexpr Range softness{[](double x) { return x == 0 || (x >= 1e-12 && x <= 1e12); },
                         "that is 0, or from 1e-12 to 1e12"};

void median_keys(Fields& fields, LayerSettings& layer) {
    fields.optional("ties", layer.ties, one_of(ties_names));
    fields.optional("softness", layer.softness, number(softness));
}

void epilogue_keys(Fields& fields, LayerSettings& layer) {
    fields.optional("bias", layer.bias, boolean());
    fields.optional("batch_norm", layer.batch_norm, boolean());
    activation_key(fields, layer);
}

void convolution_keys(Fields& fields, LayerSettings& layer) {
    fields.required("channels", layer.outputs, whole_number(1));
    fields.required("kernel", layer.kernel, sizes(1));
    fields.optional("stride", layer.stride, sizes(1));
    fields.optional("pad", layer.pad, sizes(0));
    fields.optional("dilation", layer.dilation, sizes(1));
    fields.optional("groups", layer.groups, whole_number(1));
    epilogue_keys(fields, layer);
}

/// PyTorch has a word for `linear` at each rank.
ValueType<Resize::Mode> upsample_mode() {
    return converted<Resize::Mode>(
        word_index({"nearest", "linear", "bilinear", "trilinear"}),
        [](std::size_t index) { return index == 0 ? Resize::nearest : Resize::linear; },
        [](Resize::Mode mode) { return static_cast<std::size_t>(mode); });
}

bool joins(LayerType type) {
    return type == LayerType::add || type == LayerType::sub || type == LayerType::mul ||
           type == LayerType::concat;
}

void layer_keys(Fields& fields, LayerSettings& layer) {
    fields.optional("name", layer.name, name_text());
    if (!joins(layer.type)) fields.if_any("from", layer.from, list_of(name_text(), 1, 1));
    switch (layer.type) {
        case LayerType::conv:
            convolution_keys(fields, layer);
            fields.optional("weights", layer.weights, file_path());
            fields.optional("flip", layer.flip, boolean());
            break;
        case LayerType::deconv:
            convolution_keys(fields, layer);
            fields.optional("output_padding", layer.output_padding, sizes(0));
            break;
        case LayerType::linear:
            fields.required("features", layer.outputs, whole_number(1));
            epilogue_keys(fields, layer);
            break;
        case LayerType::max_pool:
            pool_keys(fields, layer);
            break;
        case LayerType::average_pool:
            pool_keys(fields, layer);
            fields.optional("count_padding", layer.count_padding, boolean());
            break;
        case LayerType::median_pool:
            pool_keys(fields, layer);
            fields.optional("border", layer.border, one_of(border_names));
            median_keys(fields, layer);
            break;
        case LayerType::global_median_pool:
            median_keys(fields, layer);
            break;
        case LayerType::upsample:
            fields.optional("scale", layer.scale, sizes(1, max_scale));
            fields.optional("mode", layer.mode, upsample_mode());
            fields.only_if(layer.mode == Resize::linear, "mode: linear", [&] {
                fields.optional("align_corners", layer.align_corners, boolean());
            });
            break;
        case LayerType::dropout:
            fields.optional("ratio", layer.ratio, number(fraction_below_one));
            fields.check(static_cast<float>(layer.ratio) < 1, "ratio", "ratio is too near to 1");
            break;
        case LayerType::add:
        case LayerType::sub:
        case LayerType::mul:
        case LayerType::concat:
            fields.required("from", layer.from,
                            list_of(name_text(), 2, layer.type == LayerType::sub ? 2 : max_joined));
            activation_key(fields, layer);
            break;
        case LayerType::activation:
            activation_keys(fields, layer.activation);
            break;
        case LayerType::global_average_pool:
        case LayerType::global_max_pool:
        case LayerType::flatten:
        case LayerType::batch_norm:
            break;
    }
}

std::string_view type_word(const LayerSettings& layer) {
    return layer.type == LayerType::activation ? activation_names.of(layer.activation.function)
                                               : layer_type_names.of(layer.type);
}

LayerSettings read_layer(const Yaml& item) {
    const auto& own = layer_type_names.words;
    std::vector<std::string> types(own.begin(), own.end());
    types.insert(types.end(), activation_names.words.begin() + 1, activation_names.words.end());
    Yaml keys = typed_section(item, types, "layer", "- conv: {channels: 8, kernel: 3}");

    LayerSettings layer{.type = LayerType::activation};
    if (std::ranges::find(own, lower_case(keys.key)) != own.end()) {
        layer.type = layer_type_names.parse(keys.key);
    } else {
        layer.activation.function = activation_names.parse(keys.key);
    }
    if (joins(layer.type) && keys.kind == Yaml::Kind::list) {  // short for {from: LIST}
        Yaml from = keys;
        set_key(from, "from");
        keys.kind = Yaml::Kind::map;
        keys.items = {std::move(from)};
    }
    read_section(keys, layer_keys, layer);
    return layer;
}

Yaml write_layer(const LayerSettings& layer) {
    return typed_item(type_word(layer), section(layer_keys).write(layer));
}

bool is_batch_norm_of(const LayerSettings& next, const LayerSettings& layer) {
    return next.type == LayerType::batch_norm && layer.activation.function == Activation::none &&
           (next.from.empty() || next.from[0] == layer.name);
}

/// Fills in the defaults that depend on a layer's neighbours.
void complete(std::vector<LayerSettings>& layers) {
    std::map<std::string_view, int> counts;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        LayerSettings& layer = layers[i];
        const int count = ++counts[type_word(layer)];
        if (layer.name.empty()) layer.name = fmt::format("{}{}", type_word(layer), count);
        if (layer.outputs == 0) continue;
        const bool norm_is_next = i + 1 < layers.size() && is_batch_norm_of(layers[i + 1], layer);
        layer.bias = layer.bias.value_or(!layer.batch_norm && !norm_is_next);
    }
}

/// Users know a model by its own name, and several share a layout.
ValueType<DetectorLayout> detector_layout() {
    static const std::map<std::string, DetectorLayout> others{
        {"yolov7", DetectorLayout::yolov5},    {"yolov9", DetectorLayout::yolov8},
        {"yolo11", DetectorLayout::yolov8},    {"yolov11", DetectorLayout::yolov8},
        {"yolo12", DetectorLayout::yolov8},    {"yolov10", DetectorLayout::end_to_end},
        {"yolo26", DetectorLayout::end_to_end}};
    return {[](const Yaml& yaml) {
                const auto other = others.find(lower_case(yaml.text));
                return other != others.end() ? other->second
                                             : one_of(detector_layout_names).read(yaml);
            },
            one_of(detector_layout_names).write};
}

void detector_keys(Fields& fields, DetectorSettings& detector) {
    fields.optional("layout", detector.layout, detector_layout());
    fields.optional("threshold", detector.threshold, number(fraction_below_one));
    fields.optional("iou", detector.iou, number(share));
}

/// A section, a layout alone, or `none`.
ValueType<DetectorSettings> detector_section() {
    return {[](const Yaml& yaml) {
                if (yaml.kind != Yaml::Kind::scalar) return section(detector_keys).read(yaml);
                if (lower_case(yaml.text) == "none") return DetectorSettings{.off = true};
                return DetectorSettings{detector_layout().read(yaml)};
            },
            [](const DetectorSettings& detector) {
                return detector.off ? name_text().write("none")
                                    : section(detector_keys).write(detector);
            }};
}

void model_keys(Fields& fields, ModelSettings& model) {
    if (fields.either("from", "layers", model.from.has_value())) {
        fields.required("from", model.from, file_path());
        fields.optional("input", model.input, tensor_shape(1));
    } else {
        fields.required("input", model.input, tensor_shape(1));
        fields.required("layers", model.layers,
                        list_of(ValueType<LayerSettings>{read_layer, write_layer}, 1, max_layers));
        complete(model.layers);
    }
    fields.only_if(model.from.has_value(), "from", [&] {
        fields.optional("keep_zeros", model.keep_zeros, boolean());
        fields.optional("weights", model.weights, file_path());
    });
    fields.if_any("outputs", model.outputs, list_of(name_text(), 0, max_layers));
    fields.check(!has_repeats(model.outputs), "outputs", "an output is listed twice");
    fields.optional("task", model.task, one_of(task_names));
    fields.optional("detector", model.detector, detector_section());
    fields.check(!model.task || !model.detector || model.detector->off, "detector",
                 "task and detector are both given, and a detector is judged by its boxes\n  "
                 "remove one, or set it to null");
}

}  // namespace

ValueType<ModelSettings> model_section() {
    return section(model_keys);
}

}  // namespace espalier
