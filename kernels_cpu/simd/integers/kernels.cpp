// The build compiles this file once for each instruction set, and names the result
// ESPALIER_KERNELS.
#include "kernels_cpu/simd/integers/blend.h"
#include "kernels_cpu/simd/integers/conv.h"
#include "kernels_cpu/simd/median_steps.h"
#include "kernels_cpu/simd/pool.h"

namespace espalier::simd {
namespace {

struct MaximumOfBytes {
    static constexpr float nothing = 0;
    static INLINE Floats join(Floats a, Floats b) {
        const auto left = as<Bytes>(a);
        const auto right = as<Bytes>(b);
        return as<Floats>(left > right ? left : right);
    }
};

struct ByteOrder {
    using Keys = Bytes;
    static constexpr std::int32_t largest = -1;
    static INLINE void put(Bytes median, float* to, Index count) {
        store_up_to(as<Floats>(median), to, count);
    }
};

void convolve(const IntegerJob& job, Index item, float* scratch) {
    convolve_band<IntegerSums>(job, item, scratch);
}

}  // namespace

const IntegerKernels ESPALIER_KERNELS{// NOLINT(readability-identifier-naming)
                                      .pair_limit = pair_limit,
                                      .is_signed = sign_flip != 0,
                                      .is_one_instruction = has_dot_product,
                                      .takes_quartets = IntegerSums::takes_quartets,
                                      .conv_band = convolve,
                                      .conv_pixel = convolve_pixel,
                                      .filter_band = filter_to_output,
                                      .max_pool = pool_at_any_stride<MaximumOfBytes>,
                                      .median = run_steps<ByteOrder>,
                                      .blend = blend_row,
                                      .to_bytes = to_bytes,
                                      .to_floats = to_floats,
                                      .add = add_words,
                                      .look_up = look_up,
                                      .add_up = add_up};

}  // namespace espalier::simd
