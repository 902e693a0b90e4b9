#include "runtime/layer_weights.h"

#include "engine/conv/winograd.h"
#include "engine/unfolding.h"
#include "engine/weighted.h"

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

LayerWeights::LayerWeights(Engine& engine, const Graph& graph, const Node& node, bool in_halves)
    : engine_(engine),
      node_(node),
      weight_(graph.constants.at(weight_name(node))),
      column_values_(node.is<ConvTranspose>() ? column_values(weight_) : std::vector<float>{}),
      in_halves_(in_halves),
      zero_fraction_(static_cast<double>(count_zeros(weight_)) /
                     static_cast<double>(weight_.values.size())),
      bias_(node.inputs.size() > 2 ? engine.upload(graph.constants.at(node.inputs[2]).values)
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
    if (!plain_) plain_ = engine_.upload(product_values());
    return plain_;
}

StoredWeights LayerWeights::candidates(const Shape& input) {
    if (runs_depthwise(window_shape(input))) return {};
    if (stored_.empty()) stored_ = count_stored_weights(product(input), product_values());
    return stored_;
}

std::optional<Routine> LayerWeights::tiled_routine(const Shape& input) const {
    const DeviceInfo& device = engine_.info();
    if (runs_depthwise(window_shape(input))) {
        return device.wide() && node_.is<Conv>() ? std::optional(Routine::depthwise) : std::nullopt;
    }
    const Routine routine = routine_for(device, product(input));
    return takes_packed_weights(routine) ? std::optional(routine) : std::nullopt;
}

PackedWeights LayerWeights::weights_for(const ConvShape& shape, const ConvSchedule& schedule) {
    const DeviceInfo& device = engine_.info();
    const Routine routine = routine_for(device, shape, schedule.kernel);
    const std::int64_t side = routine == Routine::winograd ? winograd_side(device, shape) : 0;
    if (side == 0 && !takes_packed_weights(routine)) return {.values = plain()};
    const Tile tile = tile_for(device, shape, schedule);
    const FormKey key{schedule.kernel, tile.rows, device.wide() ? 0 : tile.vectors, side};
    if (!packed_.contains(key)) {
        packed_.emplace(key, in_halves_ ? pack_halves(engine_, shape, product_values(), schedule)
                                        : pack_for(engine_, shape, product_values(), schedule));
    }
    return packed_.at(key);
}

Neighbours::Depthwise LayerWeights::as_neighbour(const Shape& input, Epilogue epilogue) {
    epilogue.bias = bias_;
    return {window_shape(input).planes, plain(), std::move(epilogue)};
}

Launch LayerWeights::bind(const ConvSchedule& schedule, const Shape& input, const Buffer& x,
                          Epilogue epilogue, const Neighbours& neighbours, const Operand& y) {
    epilogue.bias = bias_;
    const ConvShape shape = window_shape(input);
    if (!node_.is<ConvTranspose>())
        return engine_.conv(
            {shape, schedule, x, weights_for(shape, schedule), epilogue, y.buffer, neighbours});
    if (runs_depthwise(shape))
        return engine_.transposed_depthwise(shape, x, plain(), epilogue, y.buffer);

    const Launch sums =
        writing_unfolded(engine_, shape.unfolding, y.buffer, [&](const Buffer& planes) {
            const Buffer columns = room_for_columns(engine_, shape, planes);
            const ConvShape flat = column_product(shape);
            const Launch product =
                engine_.conv({flat, schedule, x, weights_for(flat, schedule), {}, columns});
            return in_sequence(product.name,
                               {product, engine_.from_columns(shape, columns, planes)});
        });
    return in_sequence(sums.name, {sums, apply_bias(engine_, channel_rows(y.shape()), bias_,
                                                    epilogue.relu, y.buffer)});
}

}  // namespace espalier
