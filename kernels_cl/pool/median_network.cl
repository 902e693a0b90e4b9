// The median of a small window, by a fixed network of min and max, a segment at a time. The rows of
// a segment share the sorting and merging of the input rows that they have in common.
// Defines: those of median.cl and window.cl; TILE; NETWORK (see median.cpp).

#define FILL 0.0f
#define MOST_HELD TILE_TAPS

#include "kernels_cl/pool/median.cl"
#include "kernels_cl/pool/segments.cl"

#define RANK ((TAPS - 1) / 2)

// The network runs on integers, whose min and max are one instruction: a float's take two or more,
// for their care of NaN. This puts a float's bits in its order, with -0 before +0, and back again.
INLINE intv ordered(intv bits) {
    return bits ^ ((bits >> 31) & INT_MAX);
}

// NaN counts as equal to NaN, so that a window with one still has an element to choose.
INLINE intv same(floatv value, floatv median) {
    return (value == median) | (value != value);
}

INLINE intv count_same(const floatv* window, floatv median) {
    intv count = 0;
    FOR_TAPS(tap) count = count_if(count, same(window[tap], median));
    return count;
}

// A stable sort puts the smaller elements first, and then the equal ones in row-major order.
// `select` is used for count_if's reason: ?: between 1 and 0 becomes a widening.
INLINE intv chosen_tap(const floatv* window, floatv median) {
    intv place = select((intv)0, (intv)RANK, median != median);
    FOR_TAPS(tap) place = count_if(place, window[tap] < median);
    intv chosen = 0;
    FOR_TAPS(tap) {
        chosen = select(chosen, (intv)tap, place <= RANK);
        place = count_if(place, same(window[tap], median));
    }
    return chosen;
}

__kernel void median_network(const __global float* x, __global float* y, __global int* traces,
                             int16 planes_words, int piece) {
    UNPACK(Planes, planes, int16);
    FOR_SEGMENTS(s, x, planes, piece) {
        READ_SEGMENT(&s)
        intv row_has_nan[TILE_TAPS / KERNEL_X];
        UNROLL for (int tap = 0; tap < TILE_TAPS; tap += KERNEL_X) {
            intv found = 0;
            UNROLL for (int t = tap; t < tap + KERNEL_X; ++t) found |= seen[t] != seen[t];
            row_has_nan[tap / KERNEL_X] = found;
        }
        intv keys[TILE_TAPS];
        UNROLL for (int tap = 0; tap < TILE_TAPS; ++tap) keys[tap] = ordered(AS_INTS(seen[tap]));
        intv medians[TILE];
        NETWORK
        UNROLL for (int row = 0; row < TILE; ++row) {
            intv has_nan = 0;
            UNROLL for (int r = 0; r < KERNEL_Y; ++r) has_nan |= row_has_nan[row * STRIDE_Y + r];
            const floatv median = has_nan ? (floatv)NAN : AS_FLOATS(ordered(medians[row]));

            const int first = row * STRIDE_Y * KERNEL_X;
            intv trace = 0;
            if (TRACE == PICKED) trace = tap_sources(&s, first + chosen_tap(seen + first, median));
            if (TRACE == SPREAD) trace = count_same(seen + first, median);
            store_row(&s, row, median, trace, y, TRACE ? traces : 0);
        }
    }
}
