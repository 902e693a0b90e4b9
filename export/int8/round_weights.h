// Rounds a layer's weights so that its outputs, and not the weights themselves, change least.
#pragma once

#include "export/int8/patch_moments.h"

namespace espalier {

/// Each weight goes to the nearest multiple of its scale. `scales` are one, or one for each index
/// on the first axis.
void round_to_nearest(Tensor& tensor, const std::vector<float>& scales);

/// The weights of a filter are rounded one at a time, and each makes up for the errors of those
/// before it, as far as their inputs vary together (Babai's nearest plane; GPTQ is the same). No
/// level passes `highest_level`, and a zero stays zero.
void round_with_feedback(Tensor& weight, const std::vector<float>& scales, int highest_level,
                         const PatchMoments& inputs);

/// For each output channel, the mean of what is lost by using `rounded` in place of `exact`.
std::vector<double> mean_output_error(const Tensor& exact, const Tensor& rounded,
                                      const PatchMoments& inputs);

}  // namespace espalier
