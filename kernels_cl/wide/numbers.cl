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
#else
#define IN_ROWS(name) PASTE(name, ROWS)
#endif

// Between a vector and an array, by elements: with vload or vstore the array may stay in memory.
#define SPREAD(sums, to) IN_ROWS(PUT)(sums, to)
#define PUT(all, to) (to)[0] = (all)
#define PUT2(all, to) (PUT((all).x, to), PUT((all).y, (to) + 1))
#define PUT4(all, to) (PUT2((all).lo, to), PUT2((all).hi, (to) + 2))
#define PUT8(all, to) (PUT4((all).lo, to), PUT4((all).hi, (to) + 4))
#define PUT16(all, to) (PUT8((all).lo, to), PUT8((all).hi, (to) + 8))
#define JOINED(from) (Sums)(IN_ROWS(GET)(from))
#define GET(from) (from)[0]
#define GET2(from) GET(from), GET((from) + 1)
#define GET4(from) GET2(from), GET2((from) + 2)
#define GET8(from) GET4(from), GET4((from) + 4)
#define GET16(from) GET8(from), GET8((from) + 8)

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
#define END(sums, channel, pixel) FINISH_WIDE((sums)[0], channel, (channel)*pixels + (pixel))

// The values of `count` channels, with the last one's in any rows after them.
INLINE Sums for_rows(const __global float* values, int count) {
    float each[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) each[r] = values[min(r, count - 1)];
    return JOINED(each);
}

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
    const float4 all = (float4)(GET4(values));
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
