// Convolution with packed weights, dense or sparse, and its epilogue, in the vector shape. One
// work-item makes a band of pixels for a slab of output channels. It stages a chunk of input
// channels, adds their products to its sums, and goes on to the next chunk. The window is in a
// table of offsets, so one program serves every window. Grid: slabs, groups, bands. Defines: those
// of band.cl; ROWS and TILE, the channels and the most vectors that are summed in registers;
// SPARSE; FILTER_TAPS, which is 0 unless the input first passes through band_filter.cl.

#include "kernels_cl/conv/band_fetch.cl"
#if FILTER_TAPS
#include "kernels_cl/conv/band_filter.cl"
#endif

#if TILE > 10
#error "multiply has no case for so wide a tile"
#endif

#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)
#define FOR_TILE(t) UNROLL for (int t = 0; t < TILE; ++t) if (t < width)

// The weights of one chunk and slab: see packed_weights.h.
typedef struct {
    const __global float* values;
    const __global int* starts;
    const __global int* positions;
    const __global int* offsets;  // in the stage, of each position
    int blocks;
    bool first;  // the sums are not yet set

} Lists;

INLINE void multiply_tile(__local floatv* sums, size_t pitch, const __local float* stage,
                          Lists lists, const int width) {
    size_t entry = lists.starts[0];
    for (int block = 0; block < lists.blocks; ++block, sums += ROWS * pitch) {
        floatv tile[ROWS][TILE];
        if (lists.first) {
            FOR_ROWS(r) FOR_TILE(t) tile[r][t] = ZERO;
        } else {
            FOR_ROWS(r) FOR_TILE(t) tile[r][t] = sums[r * pitch + t];
        }
        const size_t begin = entry;
        const size_t end = lists.starts[block + 1];

        NO_UNROLL for (; entry < end; ++entry) {
            const __local float* seen =
                stage + lists.offsets[SPARSE ? lists.positions[entry] : entry - begin];
            FOR_ROWS(r) FOR_TILE(t) {
                tile[r][t] += lists.values[entry * ROWS + r] * LOAD(seen + t * VEC);
            }
        }
        FOR_ROWS(r) FOR_TILE(t) sums[r * pitch + t] = tile[r][t];
    }
}

// A tile needs every register that a machine with 16 has. Inlined, it would lose some to its
// caller, and run at a fifth of the speed.
NO_INLINE void multiply(__local floatv* sums, size_t pitch, const __local float* stage,
                        const Lists* lists, int vectors) {
#define WIDTH(n) \
    if (n <= TILE && vectors == n) multiply_tile(sums, pitch, stage, *lists, n)
    WIDTH(1);
    WIDTH(2);
    WIDTH(3);
    WIDTH(4);
    WIDTH(5);
    WIDTH(6);
    WIDTH(7);
    WIDTH(8);
    WIDTH(9);
    WIDTH(10);
}

__kernel void conv(const __global float* x, const __global float* weights,
                   const __global int* starts, const __global int* positions,
                   const __global int* table, __global float* y, int16 planes_words,
                   int4 channels_words, int chunk, int16 bands_words, __local floatv* sums,
#if FILTER_TAPS
                   const __global float* filter_weights, const __global float* filter_bias,
                   int filter_relu, float filter_alpha, float filter_beta,
#endif
                   EPILOGUE_PARAMETERS) {
    UNPACK(Planes, planes, int16);
    UNPACK(Channels, channels, int4);
    UNPACK(Bands, bands, int16);
    const int first_output = get_global_id(0) * bands.slab;
    const int group = get_global_id(1);
    const Band band = band_at(get_global_id(2), bands, planes, channels.groups * channels.inputs);
    const int outputs = min(bands.slab, channels.outputs - first_output);
    const int first_channel = group * channels.outputs + first_output;
    __local float* stage = (__local float*)sums + bands.slab * bands.sum_pitch;

    const int blocks = (channels.outputs + ROWS - 1) / ROWS;
    const int chunks = (channels.inputs + chunk - 1) / chunk;
    Lists lists = {weights,
                   starts + group * chunks * blocks + first_output / ROWS,
                   positions,
                   table + 2 * bands.copies + FILTER_TAPS,
                   (outputs + ROWS - 1) / ROWS,
                   true};
    BEGIN_STAGING;
    for (int first_input = 0; first_input < channels.inputs; first_input += chunk) {
#if FILTER_TAPS
        const Filters filters = {filter_weights, filter_bias, filter_relu, filter_alpha,
                                 filter_beta};
        filter_band((__local floatv*)stage, stage + chunk * bands.sum_pitch, x, table, &filters,
                    first_input, min(chunk, channels.inputs - first_input), &band);
#else
        STAGE_NEXT(stage, x, table, group * channels.inputs + first_input,
                   (group + 1) * channels.inputs, &band);
#endif
        // Tiles are of even width, since a narrow one waits on its own sums.
        for (int done = 0, tiles = (band.vectors + TILE - 1) / TILE; tiles > 0; --tiles) {
            const int width = (band.vectors - done + tiles - 1) / tiles;
            multiply(sums + done, bands.sum_pitch / VEC, stage + done * VEC, &lists, width);
            done += width;
        }
        lists.starts += blocks;
        lists.first = false;
    }
    store_band(y, (const __local float*)sums, first_channel, outputs, &band, EPILOGUE_ARGUMENTS);
}
