#include "formats/caffe/layer_types.h"

#include <algorithm>

namespace espalier::caffe_format {
namespace {

using Words = std::vector<std::string_view>;

struct Count {
    std::size_t least = 1;
    std::size_t most = 1;
};
constexpr Count any_number{1, max_layers};

struct LayerType {
    Words names;
    void (*add)(const LayerBuilder&);
    std::string_view section;
    /// "name" admits a field, and "name: value" admits it with that value, in lower case.
    Words fields;
    Count bottoms;
    Count tops;
};

Words with_window(Words fields) {
    fields.insert(fields.end(), {"kernel_size", "kernel_h", "kernel_w", "stride", "stride_h",
                                 "stride_w", "pad", "pad_h", "pad_w"});
    return fields;
}

const std::vector<LayerType>& layer_types() {
    static const std::vector<LayerType> types{
        {{"Convolution", "Deconvolution", "ConvolutionDepthwise", "DepthwiseConvolution"},
         add_convolution,
         "convolution_param",
         with_window({"num_output", "group", "dilation", "bias_term", "weight_filler",
                      "bias_filler", "axis: 1"})},
        {{"InnerProduct"},
         add_inner_product,
         "inner_product_param",
         {"num_output", "bias_term", "weight_filler", "bias_filler", "axis: 1",
          "transpose: false"}},
        {{"BatchNorm"},
         add_batch_norm,
         "batch_norm_param",
         {"eps", "moving_average_fraction", "use_global_stats", "scale_bias", "scale_filler",
          "bias_filler"}},
        {{"Scale"},
         add_scale,
         "scale_param",
         {"axis", "num_axes", "filler", "bias_term", "bias_filler"},
         {1, 2}},
        {{"Bias"}, add_bias, "bias_param", {"axis", "num_axes", "filler"}, {1, 2}},
        {{"PReLU"}, add_prelu, "prelu_param", {"filler", "channel_shared"}},
        {{"Pooling"},
         add_pooling,
         "pooling_param",
         with_window({"pool: max", "pool: ave", "global_pooling", "ceil_mode", "round_mode: ceil",
                      "round_mode: floor"})},
        {{"ReLU"}, add_activation, "relu_param", {"negative_slope"}},
        {{"ReLU6"}, add_activation, "relu6_param", {"negative_slope: 0"}},
        {{"Clip"}, add_activation, "clip_param", {"min", "max"}},
        {{"Sigmoid"}, add_activation, "sigmoid_param"},
        {{"TanH"}, add_activation, "tanh_param"},
        {{"Power"}, add_power, "power_param", {"power", "scale", "shift"}},
        {{"Exp"}, add_exp, "exp_param", {"base", "scale", "shift"}},
        {{"Eltwise"},
         add_eltwise,
         "eltwise_param",
         {"operation: sum", "operation: prod", "operation: max", "coeff", "stable_prod_grad"},
         any_number},
        {{"Dropout"}, add_dropout, "dropout_param", {"dropout_ratio", "scale_train: true"}},
        {{"Softmax"}, add_softmax, "softmax_param", {"axis"}},
        {{"ArgMax"}, add_argmax, "argmax_param", {"axis", "top_k: 1", "out_max_val: false"}},
        {{"Concat"}, add_concat, "concat_param", {"axis", "concat_dim"}, any_number},
        {{"Slice"}, add_slice, "slice_param", {"axis", "slice_dim", "slice_point"}, {}, any_number},
        {{"Split"}, add_split, "split_param", {}, {}, any_number},
        {{"Crop"}, add_crop, "crop_param", {"axis", "offset"}, {2, 2}},
        {{"Flatten"}, add_flatten, "flatten_param", {"axis", "end_axis"}},
        {{"Reshape"}, add_reshape, "reshape_param", {"shape", "axis", "num_axes"}},
        {{"Permute"}, add_permute, "permute_param", {"order"}},
    };
    return types;
}

bool holds(const Words& words, std::string_view word) {
    return std::ranges::find(words, word) != words.end();
}

const LayerType* type_of(const Layer& layer) {
    for (const LayerType& type : layer_types()) {
        if (holds(type.names, layer.type)) return &type;
    }
    return nullptr;
}

/// These choose how a layer is computed or logged, and not what it computes.
bool is_incidental(const Field& field) {
    static const Words names{"engine",        "force_nd_im2col", "conv_algos_override",
                             "forward_type",  "backward_type",   "forward_math",
                             "backward_math", "debug",           "random_seed"};
    return holds(names, field.name) || field.name.starts_with("cudnn_") ||
           field.name.starts_with("snapshot_log");
}

}  // namespace

std::vector<std::string> unsupported_parts(const Layer& layer) {
    const LayerType* type = type_of(layer);
    if (type == nullptr) return {layer.type};
    std::vector<std::string> parts;
    const auto refuse = [&](const std::string& part) {
        parts.push_back(fmt::format("{} with {}", layer.type, part));
    };
    for (const Field& field : layer.settings.section(type->section).fields) {
        const std::string setting =
            field.value.empty() ? field.name : fmt::format("{}: {}", field.name, field.value);
        if (!is_incidental(field) && !holds(type->fields, field.name) &&
            !holds(type->fields, lower_case(setting))) {
            refuse(setting);
        }
    }
    if (layer.settings.has("blobs")) refuse("blobs in the text");
    if (layer.bottoms.size() < type->bottoms.least || layer.bottoms.size() > type->bottoms.most)
        refuse(fmt::format("{} bottoms", layer.bottoms.size()));
    if (layer.tops.size() > type->tops.most) refuse(fmt::format("{} tops", layer.tops.size()));
    return parts;
}

std::vector<std::string> ignored_fields(const Layer& layer) {
    static const Words general{"name",        "type",           "bottom",   "top",
                               "param",       "include",        "exclude",  "phase",
                               "loss_weight", "propagate_down", "blobs_lr", "weight_decay"};
    std::vector<std::string> names;
    for (const Field& field : layer.settings.fields) {
        if (!holds(general, field.name) && !is_incidental(field) &&
            field.name != type_of(layer)->section) {
            names.push_back(field.name);
        }
    }
    return names;
}

void translate_layer(Draft& draft, const Layer& layer) {
    const LayerType& type = *type_of(layer);
    type.add(LayerBuilder(draft, layer, layer.settings.section(type.section)));
}

}  // namespace espalier::caffe_format
