// From sums to bytes, exactly as graph/reference/integers.h says: no product may fuse with a sum.

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/wide/shared.h"

#pragma OPENCL FP_CONTRACT OFF

INLINE float4 levels_in(uint word, int zero_point) {
    return convert_float4(convert_int4(as_uchar4(word)) - zero_point);
}

INLINE float4 nearest_levels(float4 values, Levels levels) {
    return rint(fmin(fmax(values, (float4)levels.low), (float4)levels.high));
}

INLINE uint word_of(float4 values, Levels levels) {
    return as_uint(
        convert_uchar4(convert_int4(nearest_levels(values, levels)) + levels.zero_point));
}

INLINE uint added(float4 levels, uint other, ByteEnding ending) {
    const float4 first = levels * ending.factor;
    const float4 second = levels_in(other, ending.other_zero_point) * ending.other_factor;
    return word_of(first + second, ending.sum);
}

INLINE uint looked_up(uint word, const __global uchar* table) {
    const uchar4 bytes = as_uchar4(word);
    return as_uint((uchar4)(table[bytes.x], table[bytes.y], table[bytes.z], table[bytes.w]));
}
