// The types of layer that are read, and the fields that each understands.
#pragma once

#include "formats/caffe/layer_builder.h"

namespace espalier::caffe_format {

/// What keeps the layer from being run: its type, or fields of its own section.
std::vector<std::string> unsupported_parts(const Layer& layer);

/// Its fields outside that section that are not known. Caffe's own layers never read such a field.
std::vector<std::string> ignored_fields(const Layer& layer);

/// Takes a layer with no `unsupported_parts`.
void translate_layer(Draft& draft, const Layer& layer);

// In weighted_layers.cpp.
void add_convolution(const LayerBuilder& builder);
void add_inner_product(const LayerBuilder& builder);
void add_batch_norm(const LayerBuilder& builder);
void add_scale(const LayerBuilder& builder);
void add_bias(const LayerBuilder& builder);
void add_prelu(const LayerBuilder& builder);

// In plain_layers.cpp.
void add_pooling(const LayerBuilder& builder);
void add_activation(const LayerBuilder& builder);
void add_power(const LayerBuilder& builder);
void add_exp(const LayerBuilder& builder);
void add_eltwise(const LayerBuilder& builder);
void add_dropout(const LayerBuilder& builder);
void add_softmax(const LayerBuilder& builder);
void add_argmax(const LayerBuilder& builder);
void add_concat(const LayerBuilder& builder);
void add_slice(const LayerBuilder& builder);
void add_split(const LayerBuilder& builder);
void add_crop(const LayerBuilder& builder);
void add_flatten(const LayerBuilder& builder);
void add_reshape(const LayerBuilder& builder);
void add_permute(const LayerBuilder& builder);

/// The kernel, stride, padding and dilation of a convolution or a pool.
Window window_of(const LayerBuilder& builder);

}  // namespace espalier::caffe_format
