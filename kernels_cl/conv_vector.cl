// Convolution, dense or sparse, with bias and ReLU, in the vector shape. One work-item makes TILE
// vectors of pixels for a slab of output channels. It packs a chunk of input channels into a panel,
// adds their products to the slab's sums, ROWS channels at a time in registers, and goes on to the
// next chunk. Grid: tiles, slabs, groups.
// Defines: those of panel.cl; ROWS, TILE; SPARSE.

#include "kernels_cl/panel.cl"

#define PITCH PANEL_PITCH(TILE)
#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)
#define FOR_TILE(t) UNROLL for (int t = 0; t < TILE; ++t)

// Mirrors Division in conv.cpp.
typedef struct {
    int chunk;  // input channels a panel
    int slab;   // output channels a work-item; a multiple of ROWS
} Division;

#if SPARSE
// The non-zero weights of each block of ROWS channels and each chunk: see SparseWeights in conv.h.
#define WEIGHT_PARAMETERS const __global int *starts, const __global int *positions
#else
// A weight is at group * size of a group + output * output_step + input * input_step + tap.
#define WEIGHT_PARAMETERS int output_step, int input_step
#endif

__kernel void conv(const __global float* x, const __global float* weights, WEIGHT_PARAMETERS,
                   const __global float* bias, __global float* y, Planes planes, Channels channels,
                   int relu, int mirrored, Division division, __local floatv* sums) {
    const int first_pixel = get_global_id(0) * (TILE * VEC);
    const int first_output = get_global_id(1) * division.slab;
    const int group = get_global_id(2);
    const int outputs = min(division.slab, channels.outputs - first_output);
    const int first_channel = group * channels.outputs + first_output;
    const PanelSource source = panel_source(x, planes, channels, mirrored);
    __local floatv* panel = sums + division.slab * TILE;

    for (int m = 0; m < (outputs + ROWS - 1) / ROWS * ROWS; ++m) {
        const float start = bias && m < outputs ? bias[first_channel + m] : 0.0f;
        FOR_TILE(t) sums[m * TILE + t] = start;
    }

#if SPARSE
    const int blocks = (channels.outputs + ROWS - 1) / ROWS;
    const int chunks = (channels.inputs + division.chunk - 1) / division.chunk;
    starts += group * chunks * blocks + first_output / ROWS;
#else
    weights += group * channels.outputs * channels.inputs * TAPS + first_output * output_step;
#endif

    for (int first_input = 0; first_input < channels.inputs; first_input += division.chunk) {
        const int inputs = min(division.chunk, channels.inputs - first_input);
        pack_panel(panel, PITCH, TILE, &source, group * channels.inputs + first_input, inputs,
                   first_pixel);

        for (int m = 0; m < outputs; m += ROWS) {
            floatv tile[ROWS][TILE];
            FOR_ROWS(r) FOR_TILE(t) tile[r][t] = sums[(m + r) * TILE + t];
#if SPARSE
            const int end = starts[m / ROWS + 1];
            NO_UNROLL for (int entry = starts[m / ROWS]; entry < end; ++entry) {
                const __local floatv* row = panel + positions[entry] * PITCH;
                const __global float* weight = weights + (size_t)entry * ROWS;
                FOR_ROWS(r) FOR_TILE(t) tile[r][t] += weight[r] * row[t];
            }
#else
            // Rows past the last channel repeat it, and are dropped.
            const __global float* filters[ROWS];
            FOR_ROWS(r) filters[r] = weights + min(m + r, outputs - 1) * output_step;
            const __local floatv* row = panel;
            NO_UNROLL for (int c = first_input; c < first_input + inputs; ++c) {
                const size_t filter = c * input_step;
                NO_UNROLL for (size_t tap = filter; tap < filter + TAPS; ++tap, row += PITCH) {
                    FOR_ROWS(r) FOR_TILE(t) tile[r][t] += filters[r][tap] * row[t];
                }
            }
#endif
            FOR_ROWS(r) FOR_TILE(t) sums[(m + r) * TILE + t] = tile[r][t];
        }
#if SPARSE
        starts += blocks;
#endif
    }

    const int pixels = output_pixels(planes);
    for (int m = 0; m < outputs; ++m) {
        __global float* out = y + (first_channel + m) * pixels + first_pixel;
        FOR_TILE(t) {
            const floatv sum = sums[m * TILE + t];
            store_up_to(relu ? rectify(sum) : sum, out + t * VEC, pixels - first_pixel - t * VEC);
        }
    }
}
