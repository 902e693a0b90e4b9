// Convolution of bytes with packed weights.
#pragma once

#include "kernels_cpu/simd/integers/filter.h"
#include "kernels_cpu/simd/strips.h"

namespace espalier::simd {
namespace {

/// Rows of sums, and their place in the output of their first channel.
struct SumRows {
    const float* sums;
    Index at, count;
    Index rows = 1, sum_step = 0, step = 0;
};

/// For the four channels from `channel` on.
NO_INLINE void put_rows(const IntegerJob& job, Index channel, Index pixels, SumRows part) {
    const Rescaler rescale(job.rescale, channel);
    const Index pitch = job.sizes.sum_pitch;
    const auto for_each_vector = [&](const auto& put) {
        for (Index row = 0; row < part.rows; ++row) {
            NO_UNROLL for (Index i = 0; i < part.count; i += lanes) {
                Floats sums[4];
                UNROLL for (int r = 0; r < 4; ++r) sums[r] =
                    load(part.sums + row * part.sum_step + r * pitch + i);
                put(sums, part.at + row * part.step + i, part.count - i);
            }
        }
    };
    if (const Index channels = job.rescale.float_channels; channels > 0) {
        float* y = job.layer.y + channel * pixels;
        return for_each_vector([&](const Floats(&sums)[4], Index at, Index count) {
            UNROLL for (int r = 0; r < 4; ++r) {
                if (channel + r < channels)
                    store_up_to(rescale.scaled(sums[r], r), y + r * pixels + at, count);
            }
        });
    }
    float* y = job.layer.y + channel / 4 * pixels;
    if (rescale.sum.other == nullptr) {
        return for_each_vector([&](const Floats(&sums)[4], Index at, Index count) {
            __builtin_prefetch(y + at + pixels, 1);
            store_up_to(rescale.alone(sums), y + at, count);
        });
    }
    const float* other = rescale.sum.other + channel / 4 * pixels;
    for_each_vector([&](const Floats(&sums)[4], Index at, Index count) {
        __builtin_prefetch(y + at + pixels, 1);
        __builtin_prefetch(other + at + pixels);
        store_up_to(rescale.added(sums, load_up_to(other + at, count)), y + at, count);
    });
}

/// A `Kind` for strips.h. Channels are counted from the start of the strip's slab.
struct IntegerSums {
    static constexpr bool puts_lone_rows = false;
    static constexpr bool takes_quartets = has_dot_product && registers >= 32;

    static INLINE const IntegerJob& whole(const BandJob& job) {
        return static_cast<const IntegerJob&>(job);
    }

    static INLINE Floats multiply_add(Floats weights, Floats x, Floats sum) {
        return add_products(weights, x, sum);
    }

    static INLINE void fill_stage(float* stage, const BandJob& job, const BandAt& band, Index first,
                                  Index words, bool fresh) {
        if (job.filters == nullptr)
            return stage_band<sign_flip>(stage, job, band, first, words, fresh);
        // Such a table has the sign flipped in it.
        const std::uint8_t* table = whole(job).filter_rescale.table;
        for (Index word = first; word < first + words; ++word, stage += band.all.copy_pitch) {
            filter_word(whole(job), band, word,
                        {stage, band.all.image_pitch, band.all.row_pitch,
                         table != nullptr ? 0 : sign_flip});
            if (table != nullptr) look_up(table, stage, stage, band.vectors * lanes);
        }
    }

    static INLINE bool can_put(const BandJob& job) {
        return whole(job).rescale.float_channels == 0;
    }

    template <int width>
    static INLINE void prefetch(const Strip& strip, Index channel, Index channels) {
        const float* y =
            strip.job->layer.y + (strip.first_channel + channel) / 4 * strip.pixels + strip.at;
        NO_UNROLL for (Index r = 0; r < channels; r += 4, y += strip.pixels) {
            UNROLL for (int i = 0; i <= width * lanes; i += 16) __builtin_prefetch(y + i, 1);
        }
    }

    /// Of the channels [first, end), from `width` vectors of each.
    static INLINE void put_sums(const Strip& strip, Index first, Index end, Index width) {
        for (Index m = first; m < end; m += 4) {
            put_rows(whole(*strip.job), strip.first_channel + m, strip.pixels,
                     {strip.sums + m * strip.job->sizes.sum_pitch, strip.at,
                      least(strip.count, width * lanes)});
        }
    }

    template <int rows, int width>
    static INLINE void put(const Floats (&tile)[rows][width], const Strip& strip, Index channel,
                           Index present) {
        const IntegerJob& job = whole(*strip.job);
        if (job.rescale.sum.other != nullptr) {
            float* sums = strip.sums + channel * job.sizes.sum_pitch;
            const Index pitch = job.sizes.sum_pitch;
            UNROLL for (int r = 0; r < rows; ++r) {
                UNROLL for (int t = 0; t < width; ++t)
                    store(tile[r][t], sums + r * pitch + t * lanes);
            }
            return put_sums(strip, channel, channel + present, width);
        }
        const Index rest = strip.count - (width - 1) * lanes;
        UNROLL for (int r = 0; r < rows; r += 4) {
            if (r >= present) continue;
            const Index first = strip.first_channel + channel + r;
            const Rescaler rescale(job.rescale, first);
            float* y = job.layer.y + first / 4 * strip.pixels + strip.at;
            UNROLL for (int t = 0; t < width; ++t) {
                store_up_to(
                    rescale.alone({tile[r][t], tile[r + 1][t], tile[r + 2][t], tile[r + 3][t]}),
                    y + t * lanes, t < width - 1 ? lanes : rest);
            }
        }
    }

    static INLINE void end_band(const Strip& strip, const BandAt& band) {
        const IntegerJob& job = whole(*strip.job);
        const Index width = band.planes.x.output;
        for (Index m = 0; m < strip.channels; m += 4) {
            const Index channel = strip.first_channel + m;
            for (Index image = 0; image < band.images; ++image) {
                const Index at = strip.at + image * band.planes.y.output * width;
                if (!strip.last) {
                    put_rows(job, channel, strip.pixels,
                             {strip.sums + m * band.all.sum_pitch + image * band.all.image_pitch,
                              at, band.columns, band.rows, band.all.row_pitch, width});
                }
                if (job.rescale.table == nullptr) continue;
                const Index runs = band.columns == width ? 1 : band.rows;
                float* y = job.layer.y + channel / 4 * strip.pixels + at;
                for (Index run = 0; run < runs; ++run, y += width)
                    look_up(job.rescale.table, y, y, band.rows / runs * band.columns);
            }
        }
    }
};

/// The same for one pixel, as of a linear layer on one sample. The lanes are output channels.
inline void convolve_pixel(const IntegerJob& job, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const BandAt band(job, 0);
    Strip strip = first_strip(job, band, item, scratch);
    const Index pitch = band.all.sum_pitch;
    for (Index m = 0; m < strip.channels; ++m)
        __builtin_memcpy(strip.sums + m * pitch, layer.finish.bias + strip.first_channel + m,
                         sizeof(float));
    for (Index done = 0; done < layer.inputs; done += job.chunk) {
        IntegerSums::fill_stage(strip.stage, job, band, item / job.slabs * layer.inputs + done,
                                least(job.chunk, layer.inputs - done), done == 0);
        const std::int32_t* start = strip.starts;
        for (Index m = 0; m < strip.channels; m += 2 * lanes, ++start) {
            const float* weights = layer.weights + Index{start[0]} * 2 * lanes;
            const std::int32_t* position =
                job.positions + (job.lists == Lists::sparse ? start[0] : 0);
            Floats sums[2] = {};
            NO_UNROLL for (Index i = 0; i < start[1] - start[0]; ++i) {
                const Floats x = splat(strip.stage[strip.offsets[position[i]]]);
                UNROLL for (int v = 0; v < 2; ++v, weights += lanes) {
                    __builtin_prefetch(weights + weights_ahead);
                    // Where both are signed they may change places, and ARMv7 needs the first alike
                    // in all lanes.
                    sums[v] = sign_flip != 0 ? add_products(x, load(weights), sums[v])
                                             : add_products(load(weights), x, sums[v]);
                }
            }
            std::uint32_t each[2 * lanes];
            __builtin_memcpy(each, sums, sizeof(each));
            for (Index r = 0; r < least(2 * lanes, strip.channels - m); ++r) {
                float* sum = strip.sums + (m + r) * pitch;
                store(load<std::uint32_t>(sum) + each[r], sum);
            }
        }
        strip.starts += starts_a_chunk(job);
    }
    IntegerSums::end_band(strip, band);
}

}  // namespace
}  // namespace espalier::simd
