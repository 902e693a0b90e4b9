// The build compiles this file once for each instruction set, and names the result
// ESPALIER_KERNELS.
#include "kernels_cpu/simd/conv_band.h"
#include "kernels_cpu/simd/lines.h"
#include "kernels_cpu/simd/median_ranks.h"
#include "kernels_cpu/simd/pool.h"
#include "kernels_cpu/simd/spread.h"
#include "kernels_cpu/simd/winograd.h"

namespace espalier::simd {
namespace {

Index peak(Index steps, float* scratch) {
    constexpr int chains = 12;
    const Floats half = splat(0.5F);
    Floats sums[chains];
    UNROLL for (int i = 0; i < chains; ++i) sums[i] = splat(static_cast<float>(steps + i));
    NO_UNROLL for (Index step = 0; step < steps; ++step) {
        UNROLL for (Floats& sum : sums) sum = multiply_add(half, half, sum);
    }
    UNROLL for (int i = 0; i < chains; ++i) store(sums[i], scratch + i * lanes);
    return steps * chains * lanes;
}

}  // namespace

const Kernels ESPALIER_KERNELS{// NOLINT(readability-identifier-naming)
                               .lanes = lanes,
                               .registers = registers,
                               .conv_band = convolve_band<FloatSums>,
                               .depthwise_band = depthwise_band,
                               .winograd = winograd,
                               .spread = spread,
                               .dot_products = dot_products,
                               .pool = pool,
                               .make_keys = make_keys,
                               .split_phases = split_phases,
                               .median_by_steps = median_by_steps,
                               .median_of_squares = median_of_squares,
                               .median_by_ranks = median_by_ranks,
                               .map = map,
                               .scale_shift = scale_shift,
                               .add_scaled = add_scaled,
                               .standardize = standardize,
                               .line_sums = line_sums,
                               .line_maxima = line_maxima,
                               .softmax = softmax,
                               .multiply = multiply,
                               .peak = peak};

}  // namespace espalier::simd
