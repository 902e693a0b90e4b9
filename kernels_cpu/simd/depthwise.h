// Convolution with one filter for each channel, a band at a time.
#pragma once

#include "kernels_cpu/simd/band.h"

namespace espalier::simd {
namespace {

/// From the stage to sums, with bias, clamped between `low` and `high`.
template <int known_taps>
NO_INLINE void filter_channels(float* sums, const float* stage, const BandJob& job,
                               const BandAt& band, const float* weights, const float* bias,
                               Index channels, float low, float high) {
    const Index taps = known_taps > 0 ? known_taps : band.planes.y.kernel * band.planes.x.kernel;
    const std::int32_t* offsets = job.table + 2 * band.all.copies;
    const Index vectors = band.vectors;
    Index shifts[most(known_taps, 1)];
    UNROLL for (int tap = 0; tap < known_taps; ++tap) shifts[tap] = offsets[tap];
    for (Index c = 0; c < channels; ++c, weights += taps) {
        const Floats start = splat(bias != nullptr ? bias[c] : 0);
        Floats filter[most(known_taps, 1)];
        UNROLL for (int tap = 0; tap < known_taps; ++tap) filter[tap] = splat(weights[tap]);
        const float* seen = stage + c * band.all.copies * band.all.copy_pitch;
        float* to = sums + c * band.all.sum_pitch;
        NO_UNROLL for (Index i = 0; i < vectors; ++i, seen += lanes, to += lanes) {
            // Two chains, so that a multiply-add waits less for the one before.
            Floats chains[2] = {start, {}};
            UNROLL for (int tap = 0; tap < known_taps; ++tap) {
                chains[tap % 2] =
                    multiply_add(filter[tap], load(seen + shifts[tap]), chains[tap % 2]);
            }
            for (Index tap = known_taps; tap < taps; ++tap) {
                const Floats sum = multiply_add(weights[tap], load(seen + offsets[tap]), chains[0]);
                chains[0] = chains[1];
                chains[1] = sum;
            }
            store(limited(chains[0] + chains[1], low, high), to);
        }
    }
}

/// `finish` has no residual.
inline void filter_band(float* sums, float* stage, const BandJob& job, const BandAt& band,
                        const float* weights, const Finish& finish, Index first_channel,
                        Index channels, bool fresh) {
    const Index taps = band.planes.y.kernel * band.planes.x.kernel;
    const auto filter = taps == 9    ? filter_channels<9>
                        : taps == 25 ? filter_channels<25>
                                     : filter_channels<0>;
    for (Index done = 0; done < channels; done += band.all.staged) {
        const Index first = first_channel + done;
        const Index staged = least(band.all.staged, channels - done);
        float* to = sums + done * band.all.sum_pitch;
        stage_band(stage, job, band, first, staged, fresh && done == 0);
        filter(to, stage, job, band, weights + first * taps,
               finish.bias != nullptr ? finish.bias + first : nullptr, staged, finish.low,
               finish.high);
        for (Index c = 0; c < staged; ++c)
            activate(finish, first + c, to + c * band.all.sum_pitch, band.places);
    }
}

/// Its slabs are of the layer's groups.
inline void depthwise_band(const BandJob& job, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const BandAt band(job, item / job.slabs);
    const Index first = item % job.slabs * job.chunk;
    const Index end = least(first + job.chunk, layer.groups);
    const Finish only_bias{layer.finish.bias, nullptr,  nullptr,
                           -infinity,         infinity, {shared::COPY}};
    for (Index channel = first; channel < end; channel += band.all.slab) {
        const Index channels = least(band.all.slab, end - channel);
        filter_band(scratch, scratch + band.all.slab * band.all.sum_pitch, job, band, layer.weights,
                    only_bias, channel, channels, channel == first);
        store_band<1>(scratch, layer, band, channel, channels);
    }
}

}  // namespace
}  // namespace espalier::simd
