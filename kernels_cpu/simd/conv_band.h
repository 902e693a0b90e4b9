// Convolution with packed weights, dense or sparse. One item makes a band of pixels for a slab of
// output channels. It stages a chunk of input channels, adds their products to its sums, and goes
// on to the next chunk. The window is in a table of offsets, so one loop serves every window.
#pragma once

#include "kernels_cpu/simd/depthwise.h"

namespace espalier::simd {
namespace {

/// Far enough for a fetch from main memory.
inline constexpr Index weights_ahead = 512;

/// One chunk's weights for a slab, and the strip of pixels that they meet.
struct Strip {
    const BandJob* job;
    const std::int32_t* starts;
    /// In the stage, of each position.
    const std::int32_t* offsets;
    const float* stage;
    float* sums;
    Index first_channel, channels;
    /// The sums start from the bias.
    bool first;
    /// They go straight to the output, where the slab's first channel has `count` from `at` on.
    bool last;
    Index at, count, pixels;
};

template <int rows, int width>
INLINE void add_entries(Floats (&tile)[rows][width], const Strip& strip, const float* weights,
                        const std::int32_t* position, Index entries) {
    const float* stage = strip.stage;
    const std::int32_t* offsets = strip.offsets;
    NO_UNROLL for (const auto* end = position + entries; position < end;
                   ++position, weights += rows) {
        const float* from = stage + offsets[*position];
        if constexpr (rows >= 4) __builtin_prefetch(weights + weights_ahead);
        Floats seen[width];
        UNROLL for (int t = 0; t < width; ++t) seen[t] = load(from + t * lanes);
        UNROLL for (int r = 0; r < rows; ++r) {
            const Floats weight = multiplies_by_lane && rows % lanes == 0
                                      ? splat(load(weights + r / lanes * lanes)[r % lanes])
                                      : splat(weights[r]);
            UNROLL for (int t = 0; t < width; ++t) tile[r][t] =
                multiply_add(weight, seen[t], tile[r][t]);
        }
    }
}

template <int rows, int width>
NO_INLINE void multiply_strip(const Strip& strip) {
    const BandJob& job = *strip.job;
    const Finish& finish = job.layer.finish;
    const Index pitch = job.sizes.sum_pitch;
    const std::int32_t* start = strip.starts;
    for (Index m = 0; m < strip.channels; m += rows, ++start) {
        float* sums = strip.sums + m * pitch;
        const Index present = least(rows, strip.channels - m);
        const Index at = strip.at + m * strip.pixels;
        Floats tile[rows][width];
        if (strip.first) {
            UNROLL for (int r = 0; r < rows; ++r) {
                const float bias = bias_of(finish, strip.first_channel + m + least(r, present - 1));
                UNROLL for (int t = 0; t < width; ++t) tile[r][t] = splat(bias);
            }
        } else {
            UNROLL for (int r = 0; r < rows; ++r) {
                UNROLL for (int i = 0; i < width * lanes; i += 16) {
                    if constexpr (rows == 1) __builtin_prefetch(sums + 2 * pitch + i, 1);
                }
                UNROLL for (int t = 0; t < width; ++t) tile[r][t] =
                    load(sums + r * pitch + t * lanes);
            }
        }
        if (strip.last) {
            NO_UNROLL for (Index r = 0; r < present; ++r) {
                UNROLL for (int i = 0; i <= width * lanes; i += 16) {
                    __builtin_prefetch(job.layer.y + at + r * strip.pixels + i, 1);
                    if (finish.residual != nullptr)
                        __builtin_prefetch(finish.residual + at + r * strip.pixels + i);
                }
            }
        }
        add_entries(tile, strip, job.layer.weights + Index{start[0]} * rows,
                    job.positions + (job.sparse ? start[0] : 0), start[1] - start[0]);
        if (!strip.last) {
            UNROLL for (int r = 0; r < rows; ++r) {
                UNROLL for (int t = 0; t < width; ++t)
                    store(tile[r][t], sums + r * pitch + t * lanes);
            }
            continue;
        }
        const Storer put(finish, job.layer.y);
        const Index rest = strip.count - (width - 1) * lanes;
        UNROLL for (int r = 0; r < rows; ++r) {
            if (r >= present) continue;
            UNROLL for (int t = 0; t < width; ++t)
                put(tile[r][t], at + r * strip.pixels + t * lanes, t < width - 1 ? lanes : rest);
        }
    }
}

/// Tiles are of even width, since a narrow one waits on its own sums.
template <int rows>
INLINE void multiply_band(Strip strip, Index vectors) {
    // Three quarters of the registers hold sums, and the rest the inputs and a weight.
    constexpr int widest = rows == 2 ? 3 : least(10, registers * 3 / 4 / rows);
    for (Index tiles = parts(vectors, least(widest, strip.job->tile_vectors)); tiles > 0; --tiles) {
        const Index width = parts(vectors, tiles);
        with_constant<widest>(width, [&](auto known) { multiply_strip<rows, known.value>(strip); });
        vectors -= width;
        strip.stage += width * lanes;
        strip.sums += width * lanes;
        strip.at += width * lanes;
        strip.count -= width * lanes;
    }
}

inline void conv_band(const BandJob& job, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const Geometry& planes = layer.planes;
    const BandAt band(job, item / (job.slabs * layer.groups));
    const Index group = item / job.slabs % layer.groups;
    const Index first_output = item % job.slabs * band.all.slab;
    const Index blocks = parts(layer.outputs, job.tile_rows);
    const Index taps = job.filters != nullptr ? planes.y.kernel * planes.x.kernel : 0;
    const bool direct = layer.pool == 1 && band.is_flat();
    float* stage = scratch + band.all.slab * band.all.sum_pitch;

    Strip strip{.job = &job,
                .starts = job.starts + group * parts(layer.inputs, job.chunk) * blocks +
                          first_output / job.tile_rows,
                .offsets = job.table + 2 * band.all.copies + taps,
                .stage = stage,
                .sums = scratch,
                .first_channel = group * layer.outputs + first_output,
                .channels = least(band.all.slab, layer.outputs - first_output),
                .count = band.places,
                .pixels = planes.count * planes.y.output * planes.x.output};
    strip.at = strip.first_channel * strip.pixels +
               (band.image * planes.y.output + band.top) * planes.x.output + band.left;
    for (Index done = 0; done < layer.inputs; done += job.chunk, strip.starts += blocks) {
        const Index inputs = least(job.chunk, layer.inputs - done);
        strip.first = done == 0;
        strip.last = direct && done + inputs == layer.inputs;
        if (job.filters != nullptr) {
            filter_band(stage, stage + job.chunk * band.all.sum_pitch, job, band, job.filters,
                        job.filter_finish, done, inputs, strip.first);
        } else {
            stage_band(stage, job, band, group * layer.inputs + done, inputs, strip.first);
        }
        if (job.tile_rows == 1) multiply_band<1>(strip, band.vectors);
        if (job.tile_rows == 2) multiply_band<2>(strip, band.vectors);
        if (job.tile_rows == 4) multiply_band<4>(strip, band.vectors);
        if (job.tile_rows == 8) multiply_band<8>(strip, band.vectors);
    }
    if (!direct) {
        return (layer.pool == 1 ? store_band<1> : store_band<2>)(scratch, layer, band,
                                                                 strip.first_channel,
                                                                 strip.channels);
    }
    for (Index m = 0; m < strip.channels; ++m)
        activate(layer.finish, strip.first_channel + m, layer.y + strip.at + m * strip.pixels,
                 band.places);
}

/// A linear layer on one sample: the outputs [first, end).
inline void dot_products(const Layer& layer, Index first, Index end) {
    constexpr int rows = 4;
    const Storer put(layer.finish, layer.y);
    for (Index m = first; m < end; m += rows) {
        const float* weights[rows];
        UNROLL for (int r = 0; r < rows; ++r) weights[r] =
            layer.weights + least(m + r, end - 1) * layer.inputs;
        Floats sums[rows] = {};
        NO_UNROLL for (Index i = 0; i < layer.inputs; i += lanes) {
            const Floats x = load_up_to(layer.x + i, layer.inputs - i);
            UNROLL for (int r = 0; r < rows; ++r) {
                __builtin_prefetch(weights[r] + i + rows * layer.inputs);
                sums[r] = multiply_add(load_up_to(weights[r] + i, layer.inputs - i), x, sums[r]);
            }
        }
        UNROLL for (int r = 0; r < rows; ++r) {
            if (m + r >= end) continue;
            put(splat(total(sums[r]) + bias_of(layer.finish, m + r)), m + r, 1);
            activate(layer.finish, m + r, layer.y + m + r, 1);
        }
    }
}

}  // namespace
}  // namespace espalier::simd
