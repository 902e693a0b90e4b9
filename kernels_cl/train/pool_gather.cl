// The gradient of a pool that shares each output's among several elements. One work-item takes a
// piece of the inputs, VEC of a row at a time, and each input adds up its share from the windows
// that can see it, in a fixed order and without atomics. Defines: those of border.cl and window.cl;
// SHARING.

#include "kernels_cl/pool/border.cl"
#include "kernels_cl/tensor/window.cl"
#include "kernels_cl/train/readers.cl"
#include "kernels_cl/train/soft_weight.cl"

// Who shares: every element, those that equal the output, or each by its soft weight.
#define ALL 0
#define EQUALS 1
#define SOFTLY 2

// Defines a function that says how many taps of a window that starts at `start` read position `at`,
// directly or through the border.
#define DEFINE_TIMES_READ(name, type, TAP_COUNT, DILATION)                                       \
    INLINE type name##_before(type position, int start) {                                        \
        return min((max(position - start, (type)0) + DILATION - 1) / DILATION, (type)TAP_COUNT); \
    }                                                                                            \
    INLINE type name##_on(type position, int start) {                                            \
        return name##_before(position + 1, start) - name##_before(position, start);              \
    }                                                                                            \
    INLINE type name(type at, int inputs, int start) {                                           \
        const int last = inputs - 1;                                                             \
        if (BORDER == REPLICATE) {                                                               \
            return (at == last ? (type)TAP_COUNT : name##_before(at + 1, start)) -               \
                   (at == 0 ? (type)0 : name##_before(at, start));                               \
        }                                                                                        \
        if (BORDER == FILLED) return name##_on(at, start);                                       \
        return name##_on(at, start) + (at > 0 ? name##_on(-at, start) : (type)0) +               \
               (at < last ? name##_on(2 * last - at, start) : (type)0);                          \
    }

DEFINE_TIMES_READ(times_row_read, int, KERNEL_Y, DILATION_Y)
DEFINE_TIMES_READ(times_columns_read, intv, KERNEL_X, DILATION_X)

__kernel void pool_gather(const __global float* x, const __global float* y,
                          const __global float* dy, const __global int* traces, __global float* dx,
                          const __global float* annealing, float softness, int16 p_words,
                          int piece) {
    UNPACK(Planes, p, int16);
    const int across = (p.in_width + VEC - 1) / VEC;
    const float sharpness = SHARING == SOFTLY ? sharpness_of(softness, annealing) : 0;
    FOR_PIECE(segment, p.count * p.in_height * across, piece, 1) {
        const Place at = place_of(segment, p.in_height, across);
        const int left = at.x * VEC;
        const int count = min(VEC, p.in_width - left);
        const int i = (at.plane * p.in_height + at.y) * p.in_width + left;
        const int2 rows = readers(at.y, at.y, p.in_height, p.out_height, p.pad_top, p.pad_bottom,
                                  STRIDE_Y, (KERNEL_Y - 1) * DILATION_Y + 1, BORDER != FILLED);
        const int2 columns =
            readers(left, left + count - 1, p.in_width, p.out_width, p.pad_left, p.pad_right,
                    STRIDE_X, (KERNEL_X - 1) * DILATION_X + 1, BORDER != FILLED);
        const floatv values = SHARING == ALL ? ZERO : load_up_to(x + i, count);
        floatv sum = ZERO;
        for (int row = rows.x; row <= rows.y; ++row) {
            const int down = times_row_read(at.y, p.in_height, row * STRIDE_Y - p.pad_top);
            for (int column = columns.x; column <= columns.y; ++column) {
                const int o = (at.plane * p.out_height + row) * p.out_width + column;
                const intv times = down * times_columns_read(left + LANE, p.in_width,
                                                             column * STRIDE_X - p.pad_left);
                intv shares = times > 0;
                if (SHARING == EQUALS) shares &= (values == y[o]) | (values != values);
                const floatv share = SHARING == SOFTLY
                                         ? dy[o] * slope_over((y[o] - values) * sharpness,
                                                              (floatv)as_float(traces[o]))
                                         : (floatv)(dy[o] / traces[o]);
                sum += shares ? TO_FLOATS(times) * share : ZERO;
            }
        }
        store_up_to(sum, dx + i, count);
    }
}
