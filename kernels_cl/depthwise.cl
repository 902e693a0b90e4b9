// A convolution with one filter for each channel, and its transpose, in the vector shape. One
// work-item takes a `piece` of the planes. A store may run past its row, as far as the end of the
// piece, since what it spoils is written later.
// Defines: those of window.cl and epilogue.cl; PAD_LEFT, for the transpose.

#include "kernels_cl/epilogue.cl"
#include "kernels_cl/window.cl"

#define FOR_KY UNROLL_TAPS for (int ky = 0; ky < KERNEL_Y; ++ky)
#define FOR_KX UNROLL_TAPS for (int kx = 0; kx < KERNEL_X; ++kx)

// Lanes outside the tensor get anything. Only its first and last rows take the slow way.
INLINE floatv load_near(const __global float* x, int size, int at, int shift, const int stride,
                        bool inside) {
    if (inside) return load_strided(x + at + shift, stride);
    return gather(x, clamp(at + shift + LANE * stride, 0, size - 1), 0.0f);
}

// `whole` says that every row of the window is in the plane, and `inside` that no lane leaves the
// tensor.
INLINE floatv window_sum(const __global float* x, int size, const float* filter, Planes p,
                         int corner, int top, const intv* columns_inside, const bool whole,
                         const bool inside) {
    floatv columns[KERNEL_X];
    FOR_KX columns[kx] = ZERO;
    FOR_KY {
        if (!whole && (uint)(top + ky * DILATION_Y) >= (uint)p.in_height) continue;
        const int row = corner + ky * DILATION_Y * p.in_width;
        FOR_KX columns[kx] +=
            filter[ky * KERNEL_X + kx] * load_near(x, size, row, kx * DILATION_X, STRIDE_X, inside);
    }
    floatv sum = columns_inside[0] ? columns[0] : ZERO;
    FOR_KX if (kx > 0) sum += columns_inside[kx] ? columns[kx] : ZERO;
    return sum;
}

#ifndef PAD_LEFT

// It goes down a column of vectors at a time, so that the masks for the edges stay in registers,
// and takes the columns from right to left.
__kernel void depthwise(const __global float* x, const __global float* weights, __global float* y,
                        Planes p, int channels, int piece, EPILOGUE_PARAMETERS) {
    const int size = channels * input_pixels(p);
    const int last_safe = size - (KERNEL_Y - 1) * DILATION_Y * p.in_width -
                          (KERNEL_X - 1) * DILATION_X - VEC * STRIDE_X;
    const int plane_size = p.in_height * p.in_width;
    const int overhang = p.pad_right + VEC * STRIDE_X;
    // The rows before this one have no padding below them.
    const int whole_rows =
        min(p.out_height,
            (p.in_height + p.pad_top - (KERNEL_Y - 1) * DILATION_Y + STRIDE_Y - 1) / STRIDE_Y);
    FOR_PIECE(plane, channels * p.count, piece, 1) {
        const int channel = plane / p.count;
        const int end = plane_end * p.out_height * p.out_width;
        const float start = BIAS_OF(channel);
        const bool plane_inside =
            plane * plane_size >= p.pad_left && (plane + 1) * plane_size + overhang <= size;
        float filter[TAPS];
        UNROLL_TAPS for (int tap = 0; tap < TAPS; ++tap) filter[tap] =
            weights[channel * TAPS + tap];

        for (int column = (p.out_width - 1) / VEC * VEC; column >= 0; column -= VEC) {
            const int left = column * STRIDE_X - p.pad_left;
            intv columns_inside[KERNEL_X];
            FOR_KX columns_inside[kx] =
                within(left + kx * DILATION_X + LANE * STRIDE_X, p.in_width);
            for (int row = 0; row < p.out_height;) {
                const int top = row * STRIDE_Y - p.pad_top;
                int corner = (plane * p.in_height + top) * p.in_width + left;
                int at = (plane * p.out_height + row) * p.out_width + column;
                const bool inside = corner >= 0 && corner <= last_safe;
                if (plane_inside && top >= 0 && row < whole_rows) {
                    for (; row < whole_rows;
                         ++row, corner += STRIDE_Y * p.in_width, at += p.out_width) {
                        PREFETCH(x + corner + plane_size);
                        PREFETCH(y + at + p.out_height * p.out_width);
                        FINISH(start + window_sum(x, size, filter, p, corner, 0, columns_inside,
                                                  true, true),
                               channel, y, at, end - at);
                    }
                    continue;
                }
                const floatv sum =
                    inside
                        ? window_sum(x, size, filter, p, corner, top, columns_inside, false, true)
                        : window_sum(x, size, filter, p, corner, top, columns_inside, false, false);
                FINISH(start + sum, channel, y, at, end - at);
                ++row;
            }
        }
    }
}

#else

// Makes the convolution's inputs `dx` from its outputs `dy`. The inputs of a row fall into STRIDE_X
// phases, each of which meets its own taps; a column is VEC neighbours of every phase.
__kernel void depthwise(const __global float* dy, const __global float* weights, __global float* dx,
                        Planes p, int channels, int piece, EPILOGUE_PARAMETERS) {
    const int size = channels * output_pixels(p);
    FOR_PIECE(plane, channels * p.count, piece, 1) {
        const int channel = plane / p.count;
        const int end = plane_end * p.in_height * p.in_width;
        const __global float* filter = weights + channel * TAPS;

        for (int row = 0; row < p.in_height; ++row) {
            for (int column = 0; column * STRIDE_X < p.in_width; column += VEC) {
                floatv phases[STRIDE_X];
                UNROLL for (int phase = 0; phase < STRIDE_X; ++phase) phases[phase] =
                    BIAS_OF(channel);
                for (int ky = 0; ky < KERNEL_Y; ++ky) {
                    const int offset = row + p.pad_top - ky * DILATION_Y;
                    if (offset < 0 || offset % STRIDE_Y != 0 || offset / STRIDE_Y >= p.out_height)
                        continue;
                    const int start = (plane * p.out_height + offset / STRIDE_Y) * p.out_width;
                    FOR_KX {
                        const int shift = kx * DILATION_X - PAD_LEFT;
                        const int phase = (shift % STRIDE_X + STRIDE_X) % STRIDE_X;
                        const int left = column - (shift - phase) / STRIDE_X;
                        const int at = start + left;
                        const floatv seen =
                            load_near(dy, size, at, 0, 1, at >= 0 && at <= size - VEC);
                        phases[phase] += filter[ky * KERNEL_X + kx] *
                                         (within(left + LANE, p.out_width) ? seen : ZERO);
                    }
                }
                floatv runs[STRIDE_X];
#if STRIDE_X == 2
                runs[0].even = phases[0].lo;
                runs[0].odd = phases[1].lo;
                runs[1].even = phases[0].hi;
                runs[1].odd = phases[1].hi;
#else
                float lanes[STRIDE_X * VEC], mixed[STRIDE_X * VEC];
                for (int phase = 0; phase < STRIDE_X; ++phase)
                    STORE(phases[phase], lanes + phase * VEC);
                for (int i = 0; i < STRIDE_X * VEC; ++i)
                    mixed[i] = lanes[i % STRIDE_X * VEC + i / STRIDE_X];
                for (int run = 0; run < STRIDE_X; ++run) runs[run] = LOAD(mixed + run * VEC);
#endif
                UNROLL for (int run = 0; run < STRIDE_X; ++run) {
                    const int first = column * STRIDE_X + run * VEC;
                    const int at = (plane * p.in_height + row) * p.in_width + first;
                    if (first < p.in_width) FINISH(runs[run], channel, dx, at, end - at);
                }
            }
        }
    }
}

#endif
