// The layers that have blobs.
#include <algorithm>

#include "formats/caffe/layer_types.h"
#include "graph/tensor/filters.h"

namespace espalier::caffe_format {
namespace {

constexpr float least_epsilon_of_forks = 1e-5F;

std::int64_t channels_of(const LayerBuilder& builder) {
    return builder.shape()[builder.axis(1)];
}

std::int64_t output_count(const LayerBuilder& builder) {
    const std::int64_t count = builder.settings.integer("num_output", 0);
    if (count < 1) throw builder.layer.error("it needs a num_output of 1 or more");
    return count;
}

/// A weight, and a bias unless the layer has none.
std::vector<Tensor> weight_and_bias(const LayerBuilder& builder, const Shape& weight) {
    std::vector<BlobRequest> requests{{weight, "weight_filler"}};
    if (builder.settings.flag("bias_term", true))
        requests.push_back({{output_count(builder)}, "bias_filler"});
    return builder.blobs(requests);
}

void finish_with(const LayerBuilder& builder, const Operator& op, const std::string& input,
                 std::vector<Tensor> blobs) {
    std::vector<std::string> inputs{input,
                                    builder.parameter(weight_suffix, std::move(blobs[0]), 0)};
    if (blobs.size() > 1) inputs.push_back(builder.parameter(bias_suffix, std::move(blobs[1]), 1));
    builder.finish(builder.add(op, inputs));
}

/// The axes of the first bottom that a Scale's or a Bias's operand covers.
struct Span {
    Shape sizes;
    std::int64_t axes_after;
};

Span operand_span(const LayerBuilder& builder) {
    const Shape& shape = builder.shape();
    const std::int64_t first = builder.axis(builder.settings.integer("axis", 1));
    const bool computed = builder.layer.bottoms.size() == 2;
    std::int64_t count =
        computed ? std::ssize(builder.shape(1)) : builder.settings.integer("num_axes", 1);
    if (count == -1) count = std::ssize(shape) - first;
    if (count < 0 || first + count > std::ssize(shape))
        throw builder.layer.error("{} has no {} axes from {}", format_shape(shape), count, first);
    const auto begin = shape.begin() + first;
    return {{begin, begin + count}, std::ssize(shape) - first - count};
}

/// With enough axes of size 1 after it that it broadcasts from the right place.
Tensor aligned(Tensor blob, std::int64_t axes_after) {
    blob.shape.resize(std::max<std::size_t>(blob.shape.size() + axes_after, 1), 1);
    return blob;
}

/// An axis at a time, since OpenCV reads no Unsqueeze of several.
std::string aligned_bottom(const LayerBuilder& builder, const Span& span) {
    std::string operand = builder.bottom(1);
    for (std::int64_t added = 0; added < span.axes_after; ++added)
        operand = builder.add(Unsqueeze{{std::ssize(span.sizes) + added}}, {operand});
    return operand;
}

/// The batch norm with no scale of its own that feeds only this Scale, a value to each channel.
Node* batch_norm_to_complete(const LayerBuilder& builder, const Span& span) {
    if (builder.layer.bottoms.size() > 1 || builder.draft.readings.at(builder.bottom()) > 1 ||
        span.sizes.size() != 1 || span.axes_after != std::ssize(builder.shape()) - 2) {
        return nullptr;
    }
    for (Node& node : builder.graph().nodes) {
        if (node.outputs[0] == builder.bottom() && node.is<BatchNorm>() &&
            node.inputs[1].ends_with(unit_scale_suffix)) {
            return &node;
        }
    }
    return nullptr;
}

}  // namespace

void add_convolution(const LayerBuilder& builder) {
    const Window window = window_of(builder);
    const std::int64_t inputs = channels_of(builder);
    const std::int64_t outputs = output_count(builder);
    const bool depthwise = builder.layer.type.find("Depthwise") != std::string::npos;
    const std::int64_t groups = builder.settings.integer("group", depthwise ? inputs : 1);
    if (groups < 1 || inputs % groups != 0 || outputs % groups != 0) {
        throw builder.layer.error("{} groups do not divide its {} inputs and {} outputs", groups,
                                  inputs, outputs);
    }
    const bool transposed = builder.layer.type == "Deconvolution";
    Shape weight = window.kernel;
    weight.insert(weight.begin(),
                  {transposed ? inputs : outputs, (transposed ? outputs : inputs) / groups});
    std::vector<Tensor> blobs = weight_and_bias(builder, weight);
    Operator op = Conv{window, groups};
    if (transposed) {
        blobs[0] = swap_filter_axes(blobs[0], groups);
        op = ConvTranspose{window, groups, Shape(window.kernel.size(), 0)};
    }
    finish_with(builder, op, builder.bottom(), std::move(blobs));
}

void add_inner_product(const LayerBuilder& builder) {
    std::string rows = builder.bottom();
    if (builder.shape().size() != 2) rows = builder.add(Flatten{}, {rows});
    const Shape weight{output_count(builder), builder.draft.shapes.at(rows)[1]};
    finish_with(builder, Linear{}, rows, weight_and_bias(builder, weight));
}

void add_batch_norm(const LayerBuilder& builder) {
    const Field& settings = builder.settings;
    BatchNorm op{static_cast<float>(settings.number("eps", 1e-5)),
                 static_cast<float>(settings.number("moving_average_fraction", 0.999))};
    if (op.epsilon < 0 || op.momentum < 0 || op.momentum > 1)
        throw settings.error("eps must not be negative, and moving_average_fraction is 0 to 1");
    const bool fork = builder.draft.translation.fork;
    if (fork) op.epsilon = std::max(op.epsilon, least_epsilon_of_forks);

    // Before 0.16, NVIDIA's and TI's layers had a scale and a bias without saying so.
    const Caffemodel* weights = builder.draft.weights;
    const bool scale_bias = settings.flag("scale_bias", false) || settings.has("scale_filler") ||
                            settings.has("bias_filler") ||
                            (weights != nullptr && weights->blob_count(builder.layer.name) == 5);
    // Caffe's averages are right from the first batch, whatever the fraction. Ours start from 0 and
    // 1, which must fade within a short run.
    if (weights == nullptr || weights->blob_count(builder.layer.name) == 0)
        op.momentum = std::min(op.momentum, BatchNorm{}.momentum);
    const Shape each{channels_of(builder)};
    std::vector<BlobRequest> requests{{each, "", 0}, {each, "", 1}, {{1}, "", 1}};
    if (scale_bias)
        requests.insert(requests.end(), {{each, "scale_filler", 1}, {each, "bias_filler", 0}});
    const std::vector<Tensor> blobs = builder.blobs(requests);

    // A factor of 0 means to BVLC's layer that it has seen no data. The forks never read it, and
    // keep whatever the weights that they began with had there.
    const float factor = fork ? 1 : blobs[factor_blob].values[0];
    const auto statistic = [&](std::string_view suffix, Tensor sums) {
        for (float& sum : sums.values) sum = factor != 0 ? sum / factor : 0;
        return builder.constant(suffix, std::move(sums));
    };
    // Those forks also train the scale and the bias at the full rate, whatever the file says.
    constexpr Rates still{0, 0};
    builder.finish(builder.add(
        op, {builder.bottom(),
             scale_bias ? builder.parameter(weight_suffix, blobs[scale_blob], Rates{})
                        : builder.parameter(unit_scale_suffix, filled(each, 1), still),
             scale_bias ? builder.parameter(bias_suffix, blobs[bias_blob], Rates{})
                        : builder.parameter(zero_bias_suffix, filled(each, 0), still),
             statistic(".mean", blobs[mean_blob]), statistic(".variance", blobs[variance_blob])}));
}

void add_scale(const LayerBuilder& builder) {
    const Span span = operand_span(builder);
    const bool computed = builder.layer.bottoms.size() == 2;
    const bool biased = builder.settings.flag("bias_term", false);
    std::vector<BlobRequest> requests;
    if (!computed) requests.push_back({span.sizes, "filler", 1});
    if (biased) requests.push_back({span.sizes, "bias_filler"});
    const auto blobs = requests.empty() ? std::vector<Tensor>() : builder.blobs(requests);

    if (Node* batch_norm = batch_norm_to_complete(builder, span)) {
        batch_norm->inputs[1] = builder.parameter(weight_suffix, blobs[0], 0);
        if (biased) batch_norm->inputs[2] = builder.parameter(bias_suffix, blobs[1], 1);
        batch_norm->outputs = builder.layer.tops;
        builder.draft.shapes[builder.layer.tops[0]] = builder.shape();
        return;
    }
    const std::string factor =
        computed ? aligned_bottom(builder, span)
                 : builder.constant(".factor", aligned(blobs[0], span.axes_after));
    std::string result = builder.add(Binary{Binary::mul}, {builder.bottom(), factor});
    if (biased) {
        const std::string offset =
            builder.constant(".offset", aligned(blobs.back(), span.axes_after));
        result = builder.add(Binary{Binary::add}, {result, offset});
    }
    builder.finish(result);
}

void add_bias(const LayerBuilder& builder) {
    const Span span = operand_span(builder);
    const std::string offset =
        builder.layer.bottoms.size() == 2
            ? aligned_bottom(builder, span)
            : builder.constant(
                  ".offset", aligned(builder.blobs({{span.sizes, "filler"}})[0], span.axes_after));
    builder.finish(builder.add(Binary{Binary::add}, {builder.bottom(), offset}));
}

void add_prelu(const LayerBuilder& builder) {
    constexpr float first_slope = 0.25F;
    const std::int64_t channels = channels_of(builder);
    const Shape slopes{builder.settings.flag("channel_shared", false) ? 1 : channels};
    const Tensor blob = builder.blobs({{slopes, "filler", first_slope}})[0];
    finish_with(builder, Binary{Binary::prelu}, builder.bottom(),
                {aligned(blob, std::ssize(builder.shape()) - 2)});
}

}  // namespace espalier::caffe_format
