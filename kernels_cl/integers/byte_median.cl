// The medians of a word's four bytes, a bit at a time from the highest: a bit stays set if no more
// than half of the window is then below. One work-item makes a word.
// Defines: those of border.cl and window.cl.

#include "kernels_cl/pool/border.cl"
#include "kernels_cl/tensor/window.cl"

INLINE uint word_at(const __global uint* x, Planes p, Place at, int tap, uint padding) {
    const int row =
        source_of(at.y * STRIDE_Y - p.pad_top + tap / KERNEL_X * DILATION_Y, p.in_height);
    const int column =
        source_of(at.x * STRIDE_X - p.pad_left + tap % KERNEL_X * DILATION_X, p.in_width);
    return (row | column) < 0 ? padding : x[(at.plane * p.in_height + row) * p.in_width + column];
}

__kernel void median(const __global uint* x, __global uint* y, int16 p_words, uint padding) {
    UNPACK(Planes, p, int16);
    const int i = get_global_id(0);
    if (i >= output_pixels(p)) return;
    const Place at = place_of(i, p.out_height, p.out_width);
#if TAPS <= 49
    uint held[TAPS];
    UNROLL for (int tap = 0; tap < TAPS; ++tap) held[tap] = word_at(x, p, at, tap, padding);
#define WORD(tap) held[tap]
#else
#define WORD(tap) word_at(x, p, at, tap, padding)
#endif
    int4 found = 0;
    NO_UNROLL for (int bit = 128; bit > 0; bit /= 2) {
        const int4 tried = found + bit;
        int4 below = 0;
        UNROLL_TAPS for (int tap = 0; tap < TAPS; ++tap) below -=
            (convert_int4(as_uchar4(WORD(tap))) - tried) >> 31;
        found = select(found, tried, below - ((TAPS - 1) / 2 + 1));
    }
    y[i] = as_uint(convert_uchar4(found));
}
