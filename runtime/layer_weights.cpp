#include "runtime/layer_weights.h"

#include "kernels_cl/conv/columns.h"
#include "kernels_cl/conv/conv.h"
#include "kernels_cl/conv/direct_conv.h"

namespace espalier {
namespace {

std::vector<float> column_values(const Tensor& weight) {
    const std::int64_t inputs = weight.shape[1];
    const std::int64_t taps = plane_size(weight.shape);
    std::vector<float> values(weight.values.size());
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
        values[(i / (inputs * taps) * taps + i % taps) * inputs + i / taps % inputs] =
            weight.values[i];
    return values;
}

}  // namespace

LayerWeights::LayerWeights(Device& device, const Graph& graph, const Node& node)
    : device_(device),
      node_(node),
      weight_(graph.constants.at(weight_name(node))),
      column_values_(node.is<ConvTranspose>() ? column_values(weight_) : std::vector<float>{}),
      zero_fraction_(static_cast<double>(count_zeros(weight_)) /
                     static_cast<double>(weight_.values.size())),
      bias_(node.inputs.size() > 2 ? device.upload(graph.constants.at(node.inputs[2]).values)
                                   : Buffer{}) {}

ConvShape LayerWeights::window_shape(const Shape& input) const {
    return conv_shape_of(node_, input, weight_.shape);
}

ConvShape LayerWeights::product(const Shape& input) const {
    return node_.is<ConvTranspose>() ? column_product(window_shape(input)) : window_shape(input);
}

const std::vector<float>& LayerWeights::product_values() const {
    return node_.is<ConvTranspose>() ? column_values_ : weight_.values;
}

const Buffer& LayerWeights::plain() {
    if (!plain_.memory) plain_ = device_.upload(product_values());
    return plain_;
}

StoredWeights LayerWeights::candidates(const Shape& input) {
    if (runs_depthwise(device_, window_shape(input))) return {};
    if (stored_.empty()) stored_ = count_stored_weights(product(input), product_values());
    return stored_;
}

void LayerWeights::keep_only(ConvKernel kernel) {
    std::erase_if(packed_, [&](const auto& form) { return form.first != kernel; });
    if (kernel != ConvKernel::dense) plain_ = {};
}

Launch LayerWeights::bind_product(ConvKernel kernel, const ConvShape& shape, const Buffer& x,
                                  const Epilogue& epilogue, const Neighbours& neighbours,
                                  const Buffer& y) {
    const bool dense = kernel == ConvKernel::dense;
    if (dense && !gains_from_packing(device_, shape))
        return conv_dense(device_, shape, x, plain(), epilogue, y);
    if (!packed_.contains(kernel)) {
        packed_[kernel] = dense ? pack_dense(device_, shape, product_values())
                                : pack_sparse(device_, shape, product_values(),
                                              static_cast<std::int64_t>(kernel));
    }
    return conv_packed(device_, shape, x, packed_.at(kernel), epilogue, y, neighbours);
}

Neighbours::Depthwise LayerWeights::as_neighbour(const Shape& input, Epilogue epilogue) {
    epilogue.bias = bias_;
    return {window_shape(input).planes, plain(), std::move(epilogue)};
}

Launch LayerWeights::bind(ConvKernel kernel, const Shape& input, const Buffer& x, Epilogue epilogue,
                          const Neighbours& neighbours, const Operand& y) {
    epilogue.bias = bias_;
    const ConvShape shape = window_shape(input);
    if (!node_.is<ConvTranspose>())
        return bind_product(kernel, shape, x, epilogue, neighbours, y.buffer);
    if (runs_depthwise(device_, shape))
        return conv_depthwise_transposed(device_, shape, x, plain(), epilogue, y.buffer);

    const Launch sums =
        writing_unfolded(device_, shape.unfolding, y.buffer, [&](const Buffer& planes) {
            const Buffer columns = room_for_columns(device_, shape, planes);
            const Launch product = bind_product(kernel, column_product(shape), x, {}, {}, columns);
            return in_sequence(product.name,
                               {product, from_columns(device_, shape, columns, planes)});
        });
    return in_sequence(sums.name, {sums, apply_bias(device_, channel_rows(y.shape()), bias_,
                                                    epilogue.relu, y.buffer)});
}

}  // namespace espalier
