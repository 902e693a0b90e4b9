// A convolution's or linear layer's weights on the device, in each form that some input size has
// called for.
#pragma once

#include "engine/conv/kernel_choice.h"
#include "engine/conv/routine.h"
#include "engine/engine.h"

namespace espalier {

class LayerWeights {
public:
    /// `node` and its constants must outlive this.
    LayerWeights(Engine& engine, const Graph& graph, const Node& node, bool in_halves);

    /// The convolution that the dense and sparse kernels run on an input of this shape. For a
    /// transposed one, that is its `column_product`.
    ConvShape product(const Shape& input) const;

    /// The kernels that can run it on such an input; nothing where only a dense one can.
    StoredWeights candidates(const Shape& input);

    /// That of its dense kernel, if that heeds the tile and the work-group of a schedule.
    std::optional<Routine> tiled_routine(const Shape& input) const;

    /// `epilogue` has no bias, which is the layer's own.
    /// `x` has the shape `input`, unless a neighbour comes first.
    Launch bind(const ConvSchedule& schedule, const Shape& input, const Buffer& x,
                Epilogue epilogue, const Neighbours& neighbours, const Operand& y);

    /// For a depthwise convolution that runs inside the kernel of the next layer.
    Neighbours::Depthwise as_neighbour(const Shape& input, Epilogue epilogue);

    double zero_fraction() const { return zero_fraction_; }

private:
    ConvShape window_shape(const Shape& input) const;
    const std::vector<float>& product_values() const;
    const Buffer& plain();
    PackedWeights weights_for(const ConvShape& shape, const ConvSchedule& schedule);

    Engine& engine_;
    const Node& node_;
    const Tensor& weight_;
    /// For a transposed convolution: the weight as [output, tap][input].
    std::vector<float> column_values_;
    bool in_halves_;
    double zero_fraction_;
    Buffer bias_;
    StoredWeights stored_;
    Buffer plain_;
    /// Its kernel, its tile and any `winograd_side` decide the form of the weights.
    using FormKey = std::tuple<ConvKernel, std::int64_t, std::int64_t, std::int64_t>;
    std::map<FormKey, PackedWeights> packed_;
};

}  // namespace espalier
