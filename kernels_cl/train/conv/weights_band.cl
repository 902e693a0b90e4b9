// The gradients of a convolution's listed weights, in the vector shape. Each is the dot product of
// a channel of dy with the staged input at the weight's offset. One work-item takes a slab of
// output channels over a slice of the bands, and has sums of its own, in the order of the lists.
// Lists are whole multiples of COLUMNS entries. Grid: slabs, groups, slices. Defines: those of
// band.cl; ROWS, which is 1 or 4; COLUMNS, which is 4 if ROWS is 1.

#include "kernels_cl/conv/band.cl"

// A lone weight gets two sums, so that a multiply-add seldom waits for the one before.
#define CHAINS (ROWS == 1 ? 2 : ROWS)
#define FOR_CHAINS(r) UNROLL for (int r = 0; r < CHAINS; ++r)
#define FOR_COLUMNS(c) UNROLL for (int c = 0; c < COLUMNS; ++c)

INLINE void add_to(__global float* sums, float4 values, bool first) {
    vstore4(first ? values : values + vload4(0, sums), 0, sums);
}

// Not inlined, for the same reason as `multiply` in conv_band.cl.
NO_INLINE void add_products(__global float* sums, const __local floatv* gradients, size_t pitch,
                            const __local float* stage, size_t vectors, const __global int* starts,
                            const __global int* positions, const __global int* offsets, int blocks,
                            bool first) {
    size_t entry = starts[0];
    for (int block = 0; block < blocks; ++block, gradients += ROWS * pitch) {
        NO_UNROLL for (const size_t end = starts[block + 1]; entry < end; entry += COLUMNS) {
            const __local float* seen[COLUMNS];
            FOR_COLUMNS(c) seen[c] = stage + offsets[positions[entry + c]];
            floatv tile[CHAINS][COLUMNS];
            FOR_CHAINS(r) FOR_COLUMNS(c) tile[r][c] = ZERO;
#if ROWS == 1
            if (vectors % 2) FOR_COLUMNS(c) tile[1][c] = gradients[0] * LOAD(seen[c]);
            NO_UNROLL for (size_t v = vectors % 2; v < vectors; v += 2) {
                FOR_CHAINS(r) FOR_COLUMNS(c) {
                    tile[r][c] += gradients[v + r] * LOAD(seen[c] + (v + r) * VEC);
                }
            }
            FOR_COLUMNS(c) tile[0][c] += tile[1][c];
            add_to(sums + entry, sum_lanes_of_four(tile[0][0], tile[0][1], tile[0][2], tile[0][3]),
                   first);
#else
            NO_UNROLL for (size_t v = 0; v < vectors; ++v) {
                FOR_CHAINS(r) FOR_COLUMNS(c) {
                    tile[r][c] += gradients[r * pitch + v] * LOAD(seen[c] + v * VEC);
                }
            }
            FOR_COLUMNS(c) {
                add_to(sums + (entry + c) * ROWS,
                       sum_lanes_of_four(tile[0][c], tile[1][c], tile[2][c], tile[3][c]), first);
            }
#endif
        }
    }
}

// Lays dy out as the band's sums would lie, with zeros between the rows and after the last.
NO_INLINE void stage_gradients(__local float* to, const __global float* dy, int first_channel,
                               int channels, int all_channels, Band band) {
    band.planes.in_height = band.planes.out_height;
    band.planes.in_width = band.planes.out_width;
    band.input_size = all_channels * output_pixels(band.planes);
    band.all.stride_y = 1;
    band.all.halo_y = band.all.halo_x = 0;
    stage_copy(to, band.all.sum_pitch, dy, first_channel * output_pixels(band.planes), channels,
               &band, (int2)0, 1);
    for (int m = 0; m < channels; ++m)
        STORE_WHOLE(__local, floatv, ZERO, to + m * band.all.sum_pitch + band.places);
}

__kernel void weights_band(const __global float* x, const __global float* dy,
                           const __global int* starts, const __global int* positions,
                           const __global int* table, __global float* sums, int size,
                           int16 planes_words, int4 channels_words, int16 bands_words,
                           int band_count, int bands_a_slice, __local floatv* gradients) {
    UNPACK(Planes, planes, int16);
    UNPACK(Channels, channels, int4);
    UNPACK(Bands, bands, int16);
    const int first_output = get_global_id(0) * bands.slab;
    const int group = get_global_id(1);
    const int first_band = get_global_id(2) * bands_a_slice;
    const int outputs = min(bands.slab, channels.outputs - first_output);
    const int blocks = (channels.outputs + ROWS - 1) / ROWS;
    const int chunk = bands.staged;
    __local float* stage = (__local float*)gradients + bands.slab * bands.sum_pitch;
    sums += get_global_id(2) * size;
    starts += group * ((channels.inputs + chunk - 1) / chunk) * blocks + first_output / ROWS;

    // The last vector of a band reads past what is staged. It meets zeros, so it need only be
    // finite.
    clear(stage, stage + chunk * bands.copies * bands.copy_pitch);
    for (int index = first_band; index < min(first_band + bands_a_slice, band_count); ++index) {
        const Band band = band_at(index, bands, planes, channels.groups * channels.inputs);
        stage_gradients((__local float*)gradients, dy, group * channels.outputs + first_output,
                        outputs, channels.groups * channels.outputs, band);
        for (int input = 0; input < channels.inputs; input += chunk) {
            stage_band(stage, x, table, (group * channels.inputs + input) * input_pixels(planes),
                       min(chunk, channels.inputs - input), &band);
            add_products(sums, gradients, bands.sum_pitch / VEC, stage, band.vectors,
                         starts + input / chunk * blocks, positions, table + 2 * bands.copies,
                         (outputs + ROWS - 1) / ROWS, index == first_band);
        }
    }
}
