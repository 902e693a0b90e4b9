// Convolution with packed weights, dense or sparse. One item makes a band of pixels for a slab of
// output channels. It stages a chunk of input channels, adds their products to its sums, and goes
// on to the next chunk. The window is in a table of offsets, so one loop serves every window.
#pragma once

#include "kernels_cpu/simd/depthwise.h"

namespace espalier::simd {
namespace {

using Half = std::uint16_t __attribute__((may_alias));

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

/// Its vectors are then a register and a constant away. With an index too, a load is slower.
INLINE const float* run_at(const float* stage, std::int32_t offset) {
    const float* run = stage + offset;
    asm("" : "+r"(run));
    return run;
}

template <int rows, int width>
INLINE void add_entries(Floats (&tile)[rows][width], const Strip& strip, const float* weights,
                        const std::int32_t* position, Index entries) {
    const float* stage = strip.stage;
    const std::int32_t* offsets = strip.offsets;
    NO_UNROLL for (const auto* end = position + entries; position < end;
                   ++position, weights += rows) {
        const float* from = run_at(stage, offsets[*position]);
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
                    job.positions + (job.lists == Lists::sparse ? start[0] : 0),
                    start[1] - start[0]);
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

/// Keeps a value in a register, where the compiler would sooner load it again.
INLINE Floats loaded_once(const float* from) {
    Floats vector = load(from);
#if defined(__x86_64__)
    asm("" : "+v"(vector));
#endif
    return vector;
}

/// See engine/conv/paired_rows.h.
template <int width>
NO_INLINE void multiply_pairs(const Strip& given) {
    const Strip strip = given;
    const BandJob& job = *strip.job;
    const Finish& finish = job.layer.finish;
    const Index pitch = job.sizes.sum_pitch;
    const std::int32_t* start = strip.starts;
    const auto* positions = reinterpret_cast<const Half*>(job.positions);
    const Half* position = positions + 2 * Index{start[0]};
    const float* weight = job.layer.weights + 2 * Index{start[0]};
    for (Index m = 0; m < strip.channels; m += 2, start += 3) {
        const Index set = m & -Index{shared::paired_set};
        const Index rows[2] = {set + (start[2] & 0xFFFF), set + (start[2] >> 16)};
        UNROLL for (int line = 0; line < 3; ++line)
            __builtin_prefetch(weight + weights_ahead + 16 * line);
        UNROLL for (int line = 0; line < 2; ++line)
            __builtin_prefetch(position + weights_ahead + 32 * line);
        if (!strip.first && m + 2 < strip.channels) {
            const float* next = strip.sums + ((m + 2) & -Index{shared::paired_set}) * pitch;
            UNROLL for (int i = 0; i < width * lanes; i += 16) {
                __builtin_prefetch(next + (start[5] & 0xFFFF) * pitch + i, 1);
                __builtin_prefetch(next + (start[5] >> 16) * pitch + i, 1);
            }
        }
        Floats tile[2][width];
        UNROLL for (int r = 0; r < 2; ++r) {
            if (strip.first) {
                const float bias =
                    bias_of(finish, strip.first_channel + least(rows[r], strip.channels - 1));
                UNROLL for (int t = 0; t < width; ++t) tile[r][t] = splat(bias);
            } else {
                UNROLL for (int t = 0; t < width; ++t) tile[r][t] =
                    load(strip.sums + rows[r] * pitch + t * lanes);
            }
        }
        if (strip.last) {
            UNROLL for (int r = 0; r < 2; ++r) {
                const Index at = strip.at + rows[r] * strip.pixels;
                UNROLL for (int i = 0; i <= width * lanes; i += 16) {
                    __builtin_prefetch(job.layer.y + at + i, 1);
                    if (finish.residual != nullptr) __builtin_prefetch(finish.residual + at + i);
                }
            }
        }
        NO_UNROLL for (const Half* end = positions + 2 * Index{start[1]}; position < end;
                       position += 2, weight += 2) {
            const float* from = run_at(strip.stage, strip.offsets[position[0]]);
            const Floats weights[2] = {splat(weight[0]), splat(weight[1])};
            UNROLL for (int t = 0; t < width; ++t) {
                const Floats seen = loaded_once(from + t * lanes);
                UNROLL for (int r = 0; r < 2; ++r) tile[r][t] =
                    multiply_add(weights[r], seen, tile[r][t]);
            }
        }
        NO_UNROLL for (const Half* end = positions + 2 * Index{start[3]}; position < end;
                       position += 2, weight += 2) {
            UNROLL for (int r = 0; r < 2; ++r) {
                const float* from = run_at(strip.stage, strip.offsets[position[r]]);
                UNROLL for (int t = 0; t < width; ++t) tile[r][t] =
                    multiply_add(weight[r], load(from + t * lanes), tile[r][t]);
            }
        }
        if (!strip.last) {
            UNROLL for (int r = 0; r < 2; ++r) {
                UNROLL for (int t = 0; t < width; ++t)
                    store(tile[r][t], strip.sums + rows[r] * pitch + t * lanes);
            }
            continue;
        }
        const Storer put(finish, job.layer.y);
        UNROLL for (int r = 0; r < 2; ++r) {
            if (rows[r] >= strip.channels) continue;
            UNROLL for (int t = 0; t < width; ++t)
                put(tile[r][t], strip.at + rows[r] * strip.pixels + t * lanes,
                    t < width - 1 ? lanes : strip.count - t * lanes);
        }
    }
}

/// Tiles are of even width, since a narrow one waits on its own sums.
template <int rows, bool paired = false>
inline void multiply_band(Strip strip, Index vectors) {
    // Three quarters of the registers hold sums, and the rest the inputs and a weight.
    constexpr int widest = rows <= 2 && !paired ? 3 : least(8, registers * 3 / 4 / rows);
    for (Index tiles = parts(vectors, least(widest, strip.job->tile_vectors)); tiles > 0; --tiles) {
        const Index width = parts(vectors, tiles);
        with_constant<widest>(width, [&](auto known) {
            if constexpr (paired) {
                multiply_pairs<known.value>(strip);
            } else {
                multiply_strip<rows, known.value>(strip);
            }
        });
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
    const bool paired = job.lists == Lists::pairs;
    const Index starts_a_block = paired ? 3 : 1;
    const Index blocks = starts_a_block * parts(layer.outputs, job.tile_rows);
    const bool staged = job.filters != nullptr && !job.filters_in_place;
    const Index taps = staged ? planes.y.kernel * planes.x.kernel : 0;
    const bool direct = layer.pool == 1 && band.is_flat();
    float* stage = scratch + band.all.slab * band.all.sum_pitch;

    Strip strip{.job = &job,
                .starts = job.starts + group * parts(layer.inputs, job.chunk) * blocks +
                          starts_a_block * first_output / job.tile_rows,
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
            filter_band(stage, staged ? band.all.sum_pitch : band.all.copy_pitch,
                        stage + job.chunk * band.all.sum_pitch, job, band, job.filters,
                        job.filter_finish, done, inputs, strip.first);
        } else {
            stage_band(stage, job, band, group * layer.inputs + done, inputs, strip.first);
        }
        if (job.tile_rows == 1) multiply_band<1>(strip, band.vectors);
        if (job.tile_rows == 2)
            (paired ? multiply_band<2, true> : multiply_band<2>)(strip, band.vectors);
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
