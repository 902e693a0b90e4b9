// The three passes of a convolution or linear layer in training, and the choice of their kernels.
#pragma once

#include "kernels_cl/conv/conv.h"
#include "kernels_cl/train/conv/listed_conv.h"
#include "kernels_cl/train/conv/tuning.h"

namespace espalier {

/// With the shape, these alone decide a pass's kernels.
struct ConvOptions {
    /// In the vector shape, a pass skips the pruned weights where that is faster.
    LiveWeights live;
    /// Null for none.
    const TrainingTuning* tuning = nullptr;
};

/// The methods that there are for a pass with no zeros. The first serves unless tuning names
/// another.
std::vector<ConvMethod> methods_for(const ConvShape& shape, Pass pass);

/// Of the epilogue it takes the bias and the ReLU.
Launch conv_forward(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                    const Epilogue& epilogue, const Buffer& y, const ConvOptions& options = {});

Launch conv_input_gradient(Device& device, const ConvShape& shape, const Buffer& dy,
                           const Buffer& weights, const Buffer& dx,
                           const ConvOptions& options = {});

/// It may leave the gradients of pruned weights as they were.
Launch conv_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                            const Buffer& dy, const Buffer& dw, const ConvOptions& options = {});

}  // namespace espalier
