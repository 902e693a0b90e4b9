// Tunes CLBlast's GEMM for a device, within a time limit.
#pragma once

#include "base/random.h"
#include "kernels_cl/train/conv/gemm.h"

namespace espalier {

/// From -3 to 3. Their sums of products have the same bits in any order.
Buffer small_integers(Device& device, std::int64_t size, Random& random);

/// Climbs from the parameters in force, and from a guess, a setting at a time. It begins no trial
/// that it expects to end after `seconds`, and leaves the best parameters in force. Those of a
/// trial that fails, or gives a wrong product, are passed over.
GemmTuning tune_gemm(Device& device, double seconds,
                     const std::function<void(const GemmTuning&)>& after_trial);

}  // namespace espalier
