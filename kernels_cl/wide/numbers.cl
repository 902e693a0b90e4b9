// What tiles.cl multiplies, adds up and stores, for each kind of number. A `Seen` is one pixel of
// one input channel, an `Entry` has a weight for each of ROWS output channels, and `Sums` has their
// sums. UNIT of those channels are finished together.
// Defines: those of elements.cl; ROWS; NUMBERS, as one of the names below; for bytes, SIGNED,
// DP4A, DOTPSU4, ROUNDS, ADDS and LOOKS_UP.

#include "kernels_cl/wide/elements.cl"

#define FLOATS 0
#define STORED_HALVES 1
#define HALVES 2
#define BYTES 3

#if ROWS == 1
#define IN_ROWS(name) name
#define SPREAD(sums, to) (to)[0] = (sums)
#define JOINED(from) (from)[0]
#else
#define IN_ROWS(name) PASTE(name, ROWS)
#define SPREAD(sums, to) IN_ROWS(vstore)(sums, 0, to)
#define JOINED(from) IN_ROWS(vload)(0, from)
#endif

#if NUMBERS != BYTES

#if NUMBERS == HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half Seen;
typedef IN_ROWS(half) Entry;
#define SEE(from, at) (from)[at]
#else
typedef float Seen;
typedef IN_ROWS(float) Entry;
#define SEE READ_X
#endif

#if NUMBERS != STORED_HALVES
#define WEIGHT Entry
#define ENTRY(weights, at) (weights)[at]
#elif ROWS == 1
#define WEIGHT half
#define ENTRY(weights, at) vload_half(at, weights)
#else
#define WEIGHT half
#define ENTRY(weights, at) IN_ROWS(vloada_half)(at, weights)
#endif

typedef float Sum;
typedef IN_ROWS(float) Sums;
#define UNIT 1
#define PADDING 0
#define ADD_PRODUCTS(sums, entry, seen) sums += (entry) * (seen)

#define ENDING_PARAMETERS const __global float *scales, EPILOGUE_PARAMETERS
#define BEGIN_ENDING
#define END(sums, channel, pixel)                                                                 \
    FINISH_WIDE((NUMBERS == FLOATS ? (sums)[0] : (sums)[0] * scales[channel]) + BIAS_OF(channel), \
                channel, (channel)*pixels + (pixel))

#else

#include "kernels_cl/wide/levels.cl"

typedef uint Seen;
typedef IN_ROWS(int) Entry;
typedef int Sum;
typedef IN_ROWS(int) Sums;
#define WEIGHT Entry
#define ENTRY(weights, at) (weights)[at]
#define UNIT (ROWS < 4 ? 1 : 4)
#define SEE READ_X
#define PADDING padding

// Adds the four products of a word of weights and a word of the input. Arm's instruction takes two
// of one sign, and the others take the input unsigned.
#if SIGNED && defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#elif defined(cl_qcom_dot_product8)
#pragma OPENCL EXTENSION cl_qcom_dot_product8 : enable
#endif
INLINE int add_dot(int sum, int weights, uint seen) {
#if SIGNED && defined(cl_arm_integer_dot_product_int8)
    return sum + arm_dot(as_char4(weights), as_char4(seen ^ 0x80808080u));
#elif !SIGNED && defined(cl_qcom_dot_product8)
    return qcom_dot8_acc(as_uint(weights), seen, sum);
#elif !SIGNED && DP4A
    asm("dp4a.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(seen));
    return sum;
#elif !SIGNED && DOTPSU4
    return sum + _dotpsu4(weights, as_int(seen));
#elif !SIGNED && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return sum + dot_4x8packed_su_int(as_uint(weights), seen);
#else
    const int4 products =
        convert_int4(as_char4(weights)) * (convert_int4(as_uchar4(seen)) - (SIGNED ? 128 : 0));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

INLINE Sums add_dots(Sums sums, Entry entry, Seen seen) {
    int each[ROWS], words[ROWS];
    SPREAD(sums, each);
    SPREAD(entry, words);
    UNROLL for (int r = 0; r < ROWS; ++r) each[r] = add_dot(each[r], words[r], seen);
    return JOINED(each);
}
#define ADD_PRODUCTS(sums, entry, seen) sums = add_dots(sums, entry, seen)

// `made` is the number of channels that are not fillers.
#define ENDING_PARAMETERS                                                                    \
    const __global int *biases, const __global float *scales, const __global float *offsets, \
        const __global uint *other, const __global uchar *table, uint padding, int made,     \
        int16 ending_words
#define BEGIN_ENDING UNPACK(ByteEnding, ending, int16)
#define END(sums, channel, pixel) \
    end_bytes(sums, channel, pixel, pixels, y, biases, scales, offsets, other, table, made, ending)

INLINE void end_bytes(const int* sums, int channel, int pixel, int pixels, __global Y* y,
                      const __global int* biases, const __global float* scales,
                      const __global float* offsets, const __global uint* other,
                      const __global uchar* table, int made, ByteEnding ending) {
    float values[4];
    UNROLL for (int r = 0; r < 4; ++r) {
        const int m = channel + r % UNIT;
        const float scaled = as_int(as_uint(sums[r % UNIT]) + as_uint(biases[m])) * scales[m];
        values[r] = scaled + offsets[m];
    }
#if ROUNDS
    const int at = channel / 4 * pixels + pixel;
    const float4 all = vload4(0, values);
    uint word =
        ADDS ? added(nearest_levels(all, ending.own), other[at], ending) : word_of(all, ending.own);
    if (LOOKS_UP) word = looked_up(word, table);
    if (UNIT == 4) {
        y[at] = word;
    } else {
        ((__global uchar*)(y + at))[channel % 4] = word >> channel % 4 * 8;
    }
#else
    UNROLL for (int r = 0; r < UNIT; ++r) {
        if (channel + r < made) y[(channel + r) * pixels + pixel] = values[r];
    }
#endif
}

#endif
