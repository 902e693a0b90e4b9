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

ValueType<Shape> sizes(std::int64_t least) {
    return list_of(whole_number(least), 1);
}

void pool_keys(Fields& fields, LayerSettings& layer) {
    fields.required("kernel", layer.kernel, sizes(1));
    fields.optional("stride", layer.stride, sizes(1), layer.kernel);
    fields.optional("pad", layer.pad, sizes(0));
}

void epilogue_keys(Fields& fields, LayerSettings& layer) {
    fields.optional("bias", layer.bias, boolean());
    fields.optional("batch_norm", layer.batch_norm, boolean());
    fields.optional("activation", layer.activation, one_of(activation_names));
}

void layer_keys(Fields& fields, LayerSettings& layer) {
    fields.optional("name", layer.name, name_text());
    switch (layer.type) {
        case LayerType::conv:
            fields.required("channels", layer.outputs, whole_number(1));
            fields.required("kernel", layer.kernel, sizes(1));
            fields.optional("stride", layer.stride, sizes(1));
            fields.optional("pad", layer.pad, sizes(0));
            fields.optional("dilation", layer.dilation, sizes(1));
            fields.optional("groups", layer.groups, whole_number(1));
            epilogue_keys(fields, layer);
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
            fields.optional("ties", layer.ties, one_of(ties_names));
            break;
        case LayerType::global_average_pool:
        case LayerType::flatten:
        case LayerType::batch_norm:
        case LayerType::relu:
            break;
    }
}

/// An item is `- TYPE` or `- TYPE: {KEYS}`. Returns its keys, as a section under the key TYPE.
Yaml layer_section(const Yaml& item) {
    if (item.kind == Yaml::Kind::scalar) {
        return {.key = item.text, .source = item.source, .line = item.line};
    }
    if (item.kind == Yaml::Kind::map && item.items.size() == 1) return item.items[0];
    const bool crowded = item.kind == Yaml::Kind::map && item.items.size() > 1;
    throw(crowded ? item.items[1] : item)
        .error(
            "a layer is one type, with its keys inside it\n"
            "  write it like `- conv: {{channels: 8, kernel: 3}}`, or indent its keys further");
}

LayerSettings read_layer(const Yaml& item) {
    const Yaml keys = layer_section(item);
    const auto& types = layer_type_names.words;
    if (std::ranges::find(types, lower_case(keys.key)) == types.end()) {
        throw keys.error("unknown layer type {}\n  the nearest is '{}'\n  the types are {}",
                         excerpt(keys.key), nearest_word(keys.key, {types.begin(), types.end()}),
                         fmt::join(types, ", "));
    }
    LayerSettings layer{.type = layer_type_names.parse(keys.key)};
    read_section(keys, layer_keys, layer);
    return layer;
}

Yaml write_layer(const LayerSettings& layer) {
    Yaml keys = section(layer_keys).write(layer);
    keys.key = layer_type_names.of(layer.type);
    return {.kind = Yaml::Kind::map, .items = {keys}};
}

/// Fills in the defaults that depend on a layer's neighbours.
void complete(std::vector<LayerSettings>& layers) {
    std::map<LayerType, int> counts;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        LayerSettings& layer = layers[i];
        const int count = ++counts[layer.type];
        if (layer.name.empty()) {
            layer.name = fmt::format("{}{}", layer_type_names.of(layer.type), count);
        }
        if (layer.type != LayerType::conv && layer.type != LayerType::linear) continue;
        const bool norm_is_next = layer.activation == Activation::none && i + 1 < layers.size() &&
                                  layers[i + 1].type == LayerType::batch_norm;
        layer.bias = layer.bias.value_or(!layer.batch_norm && !norm_is_next);
    }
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
    fields.only_if(model.from.has_value(), "from",
                   [&] { fields.optional("keep_zeros", model.keep_zeros, boolean()); });
}

}  // namespace

ValueType<ModelSettings> model_section() {
    return section(model_keys);
}

}  // namespace espalier
