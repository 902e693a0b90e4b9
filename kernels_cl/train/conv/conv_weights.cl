// The weight gradient of a convolution, in the vector shape: the dot product, over pixels, of each
// channel of dy with each row of the panel. One work-item takes a chunk of input channels and a
// slice of the pixels, SPAN vectors at a time, and keeps ROWS x COLUMNS dot products in registers.
// Each slice has sums of its own, which add_slices then adds in order. Grid: chunks, slices,
// groups. Defines: those of panel.cl; ROWS, COLUMNS, SPAN.

#include "kernels_cl/conv/panel.cl"

#define PITCH PANEL_PITCH(SPAN)
#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)
#define FOR_COLUMNS(c) UNROLL for (int c = 0; c < COLUMNS; ++c)

// The dot products of `rows` of the gradients with each row of the panel. It is not inlined for the
// same reason as `multiply` in conv_vector.cl.
NO_INLINE void add_products(const __local floatv* gradients, const __local floatv* panel,
                            int positions, int vectors, int rows, __global float* dw,
                            int filter_size, bool first) {
    for (int k = 0; k < positions; k += COLUMNS) {
        const __local floatv* columns[COLUMNS];
        FOR_COLUMNS(c) columns[c] = panel + min(k + c, positions - 1) * PITCH;
        floatv tile[ROWS][COLUMNS];
        FOR_ROWS(r) FOR_COLUMNS(c) tile[r][c] = ZERO;
        NO_UNROLL for (int v = 0; v < vectors; ++v) {
            FOR_ROWS(r) FOR_COLUMNS(c) tile[r][c] += gradients[v * ROWS + r] * columns[c][v];
        }
        float sums[ROWS][COLUMNS];
        FOR_ROWS(r) FOR_COLUMNS(c) sums[r][c] = sum_lanes(tile[r][c]);
        NO_UNROLL for (int r = 0; r < rows; ++r) {
            __global float* to = dw + r * filter_size + k;
            FOR_COLUMNS(c) {
                if (k + c < positions) to[c] = sums[r][c] + (first ? 0.0f : to[c]);
            }
        }
    }
}

// After the panel, local memory holds ROWS rows of dy, aligned and padded with zeros.
__kernel void conv_weights(const __global float* x, const __global float* dy, __global float* dw,
                           int16 planes_words, int4 channels_words, int chunk, int slice_pixels,
                           __local floatv* panel) {
    UNPACK(Planes, planes, int16);
    UNPACK(Channels, channels, int4);
    const int first_input = get_global_id(0) * chunk;
    const int slice = get_global_id(1);
    const int group = get_global_id(2);
    const int inputs = min(chunk, channels.inputs - first_input);
    const int positions = inputs * TAPS;
    const int filter_size = channels.inputs * TAPS;
    const int pixels = output_pixels(planes);
    const int begin = slice * slice_pixels;
    const int end = min(begin + slice_pixels, pixels);
    const PanelSource source = panel_source(x, planes, channels);
    __local floatv* gradients = panel + chunk * TAPS * PITCH;
    dy += group * channels.outputs * pixels;
    dw += (slice * channels.groups + group) * channels.outputs * filter_size + first_input * TAPS;

    for (int first = begin; first < end; first += SPAN * VEC) {
        const int vectors = min(SPAN, (end - first + VEC - 1) / VEC);
        pack_panel(panel, PITCH, vectors, &source, group * channels.inputs + first_input, inputs,
                   first);

        // Rows and columns past the last repeat it, and are dropped.
        for (int m = 0; m < channels.outputs; m += ROWS) {
            NO_UNROLL for (int r = 0; r < ROWS; ++r) {
                const __global float* row = dy + min(m + r, channels.outputs - 1) * pixels + first;
                for (int v = 0; v < vectors; ++v) {
                    gradients[v * ROWS + r] = load_up_to(row + v * VEC, end - first - v * VEC);
                }
            }
            add_products(gradients, panel, positions, vectors, min(ROWS, channels.outputs - m),
                         dw + m * filter_size, filter_size, first == begin);
        }
    }
}
