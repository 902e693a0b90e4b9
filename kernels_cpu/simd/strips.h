// Convolution with packed weights, dense or sparse. One item makes a band of pixels for a slab of
// output channels. It stages a chunk of input channels, adds their products to its sums, and goes
// on to the next chunk. The window is in a table of offsets, so one loop serves every window.
//
// The loops serve floats, and words of four bytes, which they hold in the same type. A `Kind` has
// what differs: the product, the filling of the stage, and the way to the output.
#pragma once

#include "kernels_cpu/simd/band.h"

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
    float* stage;
    float* sums;
    Index first_channel, channels;
    /// The sums start from the bias.
    bool first;
    /// They go straight to the output, where each channel of `pixels` has `count` from `at` on.
    bool last;
    Index at, count, pixels;
};

/// Its vectors are then a register and a constant away. With an index too, a load is slower.
INLINE const float* run_at(const float* stage, std::int32_t offset) {
    const float* run = stage + offset;
    asm("" : "+r"(run));
    return run;
}

template <class Kind, int rows, int width>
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
                Kind::multiply_add(weight, seen[t], tile[r][t]);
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

/// A quartet's lists, from that of `set` on. See engine/conv/quartets.h.
template <class Kind, int set = 1, int width>
INLINE void add_quartet(Floats (&tile)[4][width], const Strip& strip, const float* weights,
                        const std::int32_t* position, const std::int32_t* start) {
    NO_UNROLL for (const auto* end = strip.job->positions + start[set < 15 ? set + 1 : 17];
                   position < end; ++position) {
        const float* from = run_at(strip.stage, strip.offsets[*position]);
        if constexpr (width <= 4 && (set & (set - 1)) != 0)
            __builtin_prefetch(weights + weights_ahead);
        Floats factors[4];
        UNROLL for (int r = 0; r < 4; ++r) {
            if ((set >> r & 1) != 0) factors[r] = splat(*weights++);
        }
        UNROLL for (int t = 0; t < width; ++t) {
            const Floats seen = loaded_once(from + t * lanes);
            UNROLL for (int r = 0; r < 4; ++r) {
                if ((set >> r & 1) != 0)
                    tile[r][t] = Kind::multiply_add(factors[r], seen, tile[r][t]);
            }
        }
    }
    __builtin_prefetch(weights + weights_ahead);
    __builtin_prefetch(position + weights_ahead);
    if constexpr (set < 15) add_quartet<Kind, set + 1>(tile, strip, weights, position, start);
}

template <class Kind, int rows, int width, bool in_quartets>
NO_INLINE void multiply_strip(const Strip& strip) {
    const BandJob& job = *strip.job;
    const Finish& finish = job.layer.finish;
    const Index pitch = job.sizes.sum_pitch;
    const std::int32_t* start = strip.starts;
    for (Index m = 0; m < strip.channels; m += rows, start += in_quartets ? 16 : 1) {
        float* sums = strip.sums + m * pitch;
        const Index present = least(rows, strip.channels - m);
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
        if (strip.last) Kind::template prefetch<width>(strip, m, present);
        if constexpr (in_quartets) {
            add_quartet<Kind>(tile, strip, job.layer.weights + start[0], job.positions + start[1],
                              start);
        } else {
            add_entries<Kind>(tile, strip, job.layer.weights + Index{start[0]} * rows,
                              job.positions + (job.lists == Lists::sparse ? start[0] : 0),
                              start[1] - start[0]);
        }
        if (!strip.last) {
            UNROLL for (int r = 0; r < rows; ++r) {
                UNROLL for (int t = 0; t < width; ++t)
                    store(tile[r][t], sums + r * pitch + t * lanes);
            }
            continue;
        }
        Kind::put(tile, strip, m, present);
    }
}

/// See engine/conv/paired_rows.h.
template <class Kind, int width>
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
        if constexpr (Kind::puts_lone_rows) {
            UNROLL for (const Index row : rows) {
                if (strip.last) Kind::template prefetch<width>(strip, row, 1);
            }
        }
        NO_UNROLL for (const Half* end = positions + 2 * Index{start[1]}; position < end;
                       position += 2, weight += 2) {
            const float* from = run_at(strip.stage, strip.offsets[position[0]]);
            const Floats weights[2] = {splat(weight[0]), splat(weight[1])};
            UNROLL for (int t = 0; t < width; ++t) {
                const Floats seen = loaded_once(from + t * lanes);
                UNROLL for (int r = 0; r < 2; ++r) tile[r][t] =
                    Kind::multiply_add(weights[r], seen, tile[r][t]);
            }
        }
        NO_UNROLL for (const Half* end = positions + 2 * Index{start[3]}; position < end;
                       position += 2, weight += 2) {
            const auto both = load<std::uint32_t>(position);
            if constexpr (width <= 4) __builtin_prefetch(weight + weights_ahead);
            UNROLL for (int r = 0; r < 2; ++r) {
                const float* from =
                    run_at(strip.stage, strip.offsets[r == 0 ? both & 0xFFFF : both >> 16]);
                UNROLL for (int t = 0; t < width; ++t) tile[r][t] =
                    Kind::multiply_add(splat(weight[r]), load(from + t * lanes), tile[r][t]);
            }
        }
        UNROLL for (int r = 0; r < 2; ++r) {
            if (!Kind::puts_lone_rows || !strip.last) {
                UNROLL for (int t = 0; t < width; ++t)
                    store(tile[r][t], strip.sums + rows[r] * pitch + t * lanes);
            } else if constexpr (Kind::puts_lone_rows) {
                if (rows[r] < strip.channels)
                    Kind::put_row(tile[r], strip, Storer(finish, job.layer.y), rows[r]);
            }
        }
        if constexpr (!Kind::puts_lone_rows) {
            if (strip.last && ((m + 2) % shared::paired_set == 0 || m + 2 == strip.channels))
                Kind::put_sums(strip, set, m + 2, width);
        }
    }
}

/// Tiles are of even width, since a narrow one waits on its own sums.
template <class Kind, int rows, Lists lists = Lists::sparse>
inline void multiply_band(Strip strip, Index vectors) {
    constexpr bool paired = lists == Lists::pairs;
    // Three quarters of the registers hold sums, and the rest the inputs and a weight.
    constexpr int widest = rows <= 2 && !paired ? 3 : least(8, registers * 3 / 4 / rows);
    for (Index tiles = parts(vectors, least(widest, strip.job->tile_vectors)); tiles > 0; --tiles) {
        const Index width = parts(vectors, tiles);
        with_constant<widest>(width, [&](auto known) {
            if constexpr (paired) {
                multiply_pairs<Kind, known.value>(strip);
            } else {
                multiply_strip<Kind, rows, known.value, lists == Lists::quartets>(strip);
            }
        });
        vectors -= width;
        strip.stage += width * lanes;
        strip.sums += width * lanes;
        strip.at += width * lanes;
        strip.count -= width * lanes;
    }
}

INLINE Index starts_a_block(const BandJob& job) {
    return job.lists == Lists::pairs ? 3 : job.lists == Lists::quartets ? 16 : 1;
}
INLINE Index starts_a_chunk(const BandJob& job) {
    return starts_a_block(job) * parts(job.layer.outputs, job.tile_rows);
}

/// The whole of an item's band, and its first chunk.
INLINE Strip first_strip(const BandJob& job, const BandAt& band, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const Geometry& planes = layer.planes;
    const Index group = item / job.slabs % layer.groups;
    const Index first_output = item % job.slabs * band.all.slab;
    const bool staged = job.filters != nullptr && !job.filters_in_place;
    const Index taps = staged ? planes.y.kernel * planes.x.kernel : 0;
    return {.job = &job,
            .starts = job.starts + group * parts(layer.inputs, job.chunk) * starts_a_chunk(job) +
                      starts_a_block(job) * first_output / job.tile_rows,
            .offsets = job.table + 2 * band.all.copies + taps,
            .stage = scratch + band.all.slab * band.all.sum_pitch,
            .sums = scratch,
            .first_channel = group * layer.outputs + first_output,
            .channels = least(band.all.slab, layer.outputs - first_output),
            .at = (band.image * planes.y.output + band.top) * planes.x.output + band.left,
            .count = band.places,
            .pixels = planes.count * planes.y.output * planes.x.output};
}

template <class Kind>
void convolve_band(const BandJob& job, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const BandAt band(job, item / (job.slabs * layer.groups));
    const Index group = item / job.slabs % layer.groups;
    const bool paired = job.lists == Lists::pairs;
    const bool in_quartets = job.lists == Lists::quartets;
    const bool direct = Kind::can_put(job) && band.is_flat();
    Strip strip = first_strip(job, band, item, scratch);
    for (Index done = 0; done < layer.inputs;
         done += job.chunk, strip.starts += starts_a_chunk(job)) {
        const Index inputs = least(job.chunk, layer.inputs - done);
        strip.first = done == 0;
        strip.last = direct && done + inputs == layer.inputs;
        Kind::fill_stage(strip.stage, job, band, group * layer.inputs + done, inputs, strip.first);
        if (paired) multiply_band<Kind, 2, Lists::pairs>(strip, band.vectors);
        if constexpr (Kind::puts_lone_rows) {
            if (job.tile_rows == 1) multiply_band<Kind, 1>(strip, band.vectors);
            if (job.tile_rows == 2 && !paired) multiply_band<Kind, 2>(strip, band.vectors);
        }
        if constexpr (Kind::takes_quartets) {
            if (in_quartets) multiply_band<Kind, 4, Lists::quartets>(strip, band.vectors);
        }
        if (job.tile_rows == 4 && !in_quartets) multiply_band<Kind, 4>(strip, band.vectors);
        if constexpr (Kind::puts_lone_rows || registers >= 32) {
            if (job.tile_rows == 8) multiply_band<Kind, 8>(strip, band.vectors);
        }
    }
    Kind::end_band(strip, band);
}

}  // namespace
}  // namespace espalier::simd
