// All that one launch of a convolution or linear layer works on.
#pragma once

#include "engine/conv/packed_weights.h"
#include "engine/conv/schedule.h"
#include "engine/tensor/function.h"

namespace espalier {

/// y = relu(activation(sum + bias + residual)). Each part is optional.
struct Epilogue {
    Buffer bias;
    bool relu = false;
    /// In the shape of `y`, and not `y` itself.
    Buffer residual;
    std::optional<Function> activation;
    /// If that is PRelu: one for each channel.
    Buffer slopes;
};

/// The layers on either side that `Routine::bands`, or `winograd` with no dilation, can run inside
/// its own kernel, where there is no unfolding. What passes between them then never leaves local
/// memory.
struct Neighbours {
    /// Its epilogue has no residual and no slopes.
    struct Depthwise {
        Planes planes;
        Buffer weights;
        Epilogue epilogue;
    };
    /// Before a pointwise convolution with one group.
    std::optional<Depthwise> depthwise;
    /// A 2x2 max pool at stride 2, after an epilogue of no more than bias and ReLU.
    bool max_pool = false;
};

/// A skipped zero times infinity or NaN adds nothing, where a dense kernel gives NaN.
struct ConvCall {
    ConvShape shape;
    ConvSchedule schedule;
    Buffer x;
    /// As `pack_for` gives them for this shape and schedule.
    PackedWeights weights;
    Epilogue epilogue;
    Buffer y;
    Neighbours neighbours;
};

}  // namespace espalier
