// The transpose of a convolution with one filter for each channel, in the vector shape: it makes
// the convolution's inputs `dx` from its outputs `dy`. One work-item takes a `piece` of the planes.
// The inputs of a row fall into STRIDE_X phases, each of which meets its own taps, and a column is
// VEC neighbours of every phase. A store may run past its row, as far as the end of the piece,
// since what it spoils is written later.
// Defines: those of window.cl and epilogue.cl; PAD_LEFT.

#include "kernels_cl/tensor/epilogue.cl"
#include "kernels_cl/tensor/window.cl"

#define FOR_PHASES(phase) UNROLL for (int phase = 0; phase < STRIDE_X; ++phase)

// Tap `kx` adds to this phase, from the output this many columns to the left.
#define PHASE_OF(kx) ((((kx)*DILATION_X - PAD_LEFT) % STRIDE_X + STRIDE_X) % STRIDE_X)
#define SHIFT_OF(kx) (((kx)*DILATION_X - PAD_LEFT - PHASE_OF(kx)) / STRIDE_X)

// The rows of `dy` that reach one row of `dx`, each with its row of the filter.
typedef struct {
    int count;
    int starts[KERNEL_Y];
    const __global float* taps[KERNEL_Y];
} Sources;

// What a column's loads may meet.
enum { ITS_ROW, OTHER_ROWS, THE_TENSORS_ENDS };

INLINE void add_sources(floatv* phases, const __global float* dy, int size, int width,
                        const Sources* sources, int column, const int meets) {
    NO_UNROLL for (int i = 0; i < sources->count; ++i) {
        UNROLL_TAPS for (int kx = 0; kx < KERNEL_X; ++kx) {
            const int left = column - SHIFT_OF(kx);
            const ptrdiff_t at = (ptrdiff_t)sources->starts[i] + column - SHIFT_OF(kx);
            // Oclgrind 21.10 misreads a vector's `clamp` to scalar bounds.
            const intv index = (int)at + LANE;
            floatv seen = meets == THE_TENSORS_ENDS
                              ? gather(dy, index < size ? index : (intv)-1, 0.0f)
                              : LOAD(dy + at);
            if (meets != ITS_ROW) seen = within(left + LANE, width) ? seen : ZERO;
            phases[PHASE_OF(kx)] += sources->taps[i][kx] * seen;
        }
    }
}

INLINE void interleave(const floatv* phases, floatv* runs) {
#if STRIDE_X == 2
    runs[0].even = phases[0].lo;
    runs[0].odd = phases[1].lo;
    runs[1].even = phases[0].hi;
    runs[1].odd = phases[1].hi;
#else
    float lanes[STRIDE_X * VEC], mixed[STRIDE_X * VEC];
    FOR_PHASES(phase) STORE(phases[phase], lanes + phase * VEC);
    for (int i = 0; i < STRIDE_X * VEC; ++i) mixed[i] = lanes[i % STRIDE_X * VEC + i / STRIDE_X];
    FOR_PHASES(run) runs[run] = LOAD(mixed + run * VEC);
#endif
}

__kernel void depthwise(const __global float* dy, const __global float* weights, __global float* dx,
                        int16 p_words, int channels, int piece, EPILOGUE_PARAMETERS) {
    UNPACK(Planes, p, int16);
    const int size = channels * output_pixels(p);
    const int margin = VEC + p.in_width + KERNEL_X * DILATION_X + PAD_LEFT;
    FOR_PIECE(plane, channels * p.count, piece, 1) {
        const int channel = plane / p.count;
        const int end = plane_end * p.in_height * p.in_width;
        const float start = BIAS_OF(channel);

        for (int row = 0; row < p.in_height; ++row) {
            Sources sources;
            sources.count = 0;
            bool near_ends = false;
            for (int ky = 0; ky < KERNEL_Y; ++ky) {
                const int offset = row + p.pad_top - ky * DILATION_Y;
                if (offset < 0 || offset % STRIDE_Y != 0 || offset / STRIDE_Y >= p.out_height)
                    continue;
                const int first = (plane * p.out_height + offset / STRIDE_Y) * p.out_width;
                near_ends |= first < margin || first > size - margin;
                sources.starts[sources.count] = first;
                sources.taps[sources.count++] = weights + channel * TAPS + ky * KERNEL_X;
            }

            const int row_start = (plane * p.in_height + row) * p.in_width;
            for (int column = 0; column * STRIDE_X < p.in_width; column += VEC) {
                floatv phases[STRIDE_X], runs[STRIDE_X];
                FOR_PHASES(phase) phases[phase] = start;
                if (column >= SHIFT_OF(KERNEL_X - 1) && column + VEC - SHIFT_OF(0) <= p.out_width) {
                    add_sources(phases, dy, size, p.out_width, &sources, column, ITS_ROW);
                } else if (!near_ends) {
                    add_sources(phases, dy, size, p.out_width, &sources, column, OTHER_ROWS);
                } else {
                    add_sources(phases, dy, size, p.out_width, &sources, column, THE_TENSORS_ENDS);
                }
                interleave(phases, runs);
                FOR_PHASES(run) {
                    const int first = column * STRIDE_X + run * VEC;
                    const int at = row_start + first;
                    if (first < p.in_width) FINISH(runs[run], channel, dx, at, end - at);
                }
            }
        }
    }
}
