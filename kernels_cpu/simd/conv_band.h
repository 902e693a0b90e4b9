// Convolution of floats with packed weights, and the dot products of a linear layer.
#pragma once

#include "kernels_cpu/simd/depthwise.h"
#include "kernels_cpu/simd/strips.h"

namespace espalier::simd {
namespace {

/// A `Kind` for strips.h. Channels are counted from the start of the strip's slab.
struct FloatSums {
    static constexpr bool puts_lone_rows = true, takes_quartets = false;

    static INLINE Floats multiply_add(Floats weight, Floats x, Floats sum) {
        return simd::multiply_add(weight, x, sum);
    }

    static INLINE void fill_stage(float* stage, const BandJob& job, const BandAt& band, Index first,
                                  Index channels, bool fresh) {
        if (job.filters == nullptr) return stage_band(stage, job, band, first, channels, fresh);
        filter_band(stage, job.filters_in_place ? band.all.copy_pitch : band.all.sum_pitch,
                    stage + job.chunk * band.all.sum_pitch, job, band, job.filters,
                    job.filter_finish, first, channels, fresh);
    }

    static INLINE bool can_put(const BandJob& job) { return job.layer.pool == 1; }

    static INLINE Index place_of(const Strip& strip, Index channel) {
        return (strip.first_channel + channel) * strip.pixels + strip.at;
    }

    template <int width>
    static INLINE void prefetch(const Strip& strip, Index channel, Index channels) {
        const Layer& layer = strip.job->layer;
        NO_UNROLL for (Index r = 0, at = place_of(strip, channel); r < channels;
                       ++r, at += strip.pixels) {
            UNROLL for (int i = 0; i <= width * lanes; i += 16) {
                __builtin_prefetch(layer.y + at + i, 1);
                if (layer.finish.residual != nullptr)
                    __builtin_prefetch(layer.finish.residual + at + i);
            }
        }
    }

    template <int width>
    static INLINE void put_row(const Floats (&row)[width], const Strip& strip, const Storer& put,
                               Index channel) {
        const Index at = place_of(strip, channel);
        const Index rest = strip.count - (width - 1) * lanes;
        UNROLL for (int t = 0; t < width; ++t)
            put(row[t], at + t * lanes, t < width - 1 ? lanes : rest);
    }

    template <int rows, int width>
    static INLINE void put(const Floats (&tile)[rows][width], const Strip& given, Index channel,
                           Index present) {
        const Strip strip = given;
        const Storer storer(strip.job->layer.finish, strip.job->layer.y);
        UNROLL for (int r = 0; r < rows; ++r) {
            if (r < present) put_row(tile[r], strip, storer, channel + r);
        }
    }

    static INLINE void end_band(const Strip& strip, const BandAt& band) {
        const Layer& layer = strip.job->layer;
        if (!strip.last) {
            return (layer.pool == 1 ? store_band<1> : store_band<2>)(strip.sums, layer, band,
                                                                     strip.first_channel,
                                                                     strip.channels);
        }
        for (Index m = 0; m < strip.channels; ++m)
            activate(layer.finish, strip.first_channel + m, layer.y + place_of(strip, m),
                     band.places);
    }
};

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
