// Dense convolution with weights as training keeps them, and its epilogue, in the vector shape. One
// work-item makes TILE vectors of pixels for a slab of output channels. It packs a chunk of input
// channels into a panel, adds their products to the slab's sums, ROWS channels at a time in
// registers, and goes on to the next chunk. Grid: tiles, slabs, groups. Defines: those of panel.cl
// and epilogue.cl; ROWS, TILE.

#include "kernels_cl/conv/panel.cl"
#include "kernels_cl/tensor/epilogue.cl"

#define PITCH PANEL_PITCH(TILE)
#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)
#define FOR_TILE(t) UNROLL for (int t = 0; t < TILE; ++t)

// A weight is at group * size of a group + output * output_step + input * input_step + tap; or with
// the taps `mirrored`, which turns a convolution into its input gradient.
//
// Adds a panel of `inputs` channels to the sums of `outputs`. The tile needs every register that a
// machine with 16 has. Inlined, it would lose some to the packing, and run at a fifth of the speed.
NO_INLINE void multiply(__local floatv* sums, const __local floatv* panel, int inputs, int outputs,
                        const __global float* weights, int output_step, int input_step,
                        int mirrored) {
    for (int m = 0; m < outputs; m += ROWS, sums += ROWS * TILE) {
        floatv tile[ROWS][TILE];
        FOR_ROWS(r) FOR_TILE(t) tile[r][t] = sums[r * TILE + t];
        // Rows past the last channel repeat it, and are dropped.
        const __global float* filters[ROWS];
        FOR_ROWS(r) filters[r] = weights + min(m + r, outputs - 1) * output_step;
        const __local floatv* row = panel;
        NO_UNROLL for (int c = 0; c < inputs; ++c) {
            ptrdiff_t at = c * input_step + (mirrored ? TAPS - 1 : 0);
            NO_UNROLL for (int tap = 0; tap < TAPS; ++tap, at += mirrored ? -1 : 1, row += PITCH) {
                FOR_ROWS(r) FOR_TILE(t) tile[r][t] += filters[r][at] * row[t];
            }
        }
        FOR_ROWS(r) FOR_TILE(t) sums[r * TILE + t] = tile[r][t];
    }
}

// `chunk` input channels go in a panel. A work-item makes `slab` output channels, a multiple of
// ROWS.
__kernel void conv(const __global float* x, const __global float* weights, int output_step,
                   int input_step, int mirrored, __global float* y, int16 planes_words,
                   int4 channels_words, int chunk, int slab, __local floatv* sums,
                   EPILOGUE_PARAMETERS) {
    UNPACK(Planes, planes, int16);
    UNPACK(Channels, channels, int4);
    const int first_pixel = get_global_id(0) * (TILE * VEC);
    const int first_output = get_global_id(1) * slab;
    const int group = get_global_id(2);
    const int outputs = min(slab, channels.outputs - first_output);
    const int first_channel = group * channels.outputs + first_output;
    const PanelSource source = panel_source(x, planes, channels);
    __local floatv* panel = sums + slab * TILE;

    for (int m = 0; m < (outputs + ROWS - 1) / ROWS * ROWS; ++m) {
        const float start = m < outputs ? BIAS_OF(first_channel + m) : 0.0f;
        FOR_TILE(t) sums[m * TILE + t] = start;
    }

    weights += group * channels.outputs * channels.inputs * TAPS + first_output * output_step;
    for (int first_input = 0; first_input < channels.inputs; first_input += chunk) {
        const int inputs = min(chunk, channels.inputs - first_input);
        pack_panel(panel, PITCH, TILE, &source, group * channels.inputs + first_input, inputs,
                   first_pixel);
        multiply(sums, panel, inputs, outputs, weights, output_step, input_step, mirrored);
        weights += inputs * input_step;
    }

    const int pixels = output_pixels(planes);
    const int left = pixels - first_pixel;
    for (int m = 0; m < outputs; ++m) {
        const int at = (first_channel + m) * pixels + first_pixel;
        NO_UNROLL for (int t = 0; t < TILE && t * VEC < left; ++t) {
            PREFETCH(y + at + (t + TILE + 2) * VEC);
            FINISH(sums[m * TILE + t], first_channel + m, y, at + t * VEC, left - t * VEC);
        }
    }
}
