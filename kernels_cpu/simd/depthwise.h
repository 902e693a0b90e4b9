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

/// From the input itself, going down each column of vectors. A row is loaded once, and adds to the
/// sums of all the outputs that see it. The columns go from right to left, so that each mends what
/// the last one overhung.
template <int side, int stride>
NO_INLINE void filter_in_place(float* sums, Index pitch, const BandJob& job, const BandAt& band,
                               const float* weights, const Finish& finish, Index channel,
                               Index channels) {
    constexpr int open = (side - 1) / stride + 1;
    constexpr int loads = stride == 1 ? side : side + 1;
    const auto offset = [](int i) { return stride == 1 ? i : i / 2 * 2 + i % 2 * lanes; };
    const Index height = band.planes.y.input;
    const Index width = band.planes.x.input;
    const Index ahead = 2 * band.planes.count * height * width;
    const Index top = band.top * stride - band.planes.y.pad_begin;
    const Index steps = band.rows + open - 1;
    const Index row_pitch = band.all.row_pitch;
    const Index last = (band.columns - 1) / lanes * lanes;
    const Index size = job.layer.groups * job.layer.inputs * band.planes.count * height * width;
    const Floats low = splat(finish.low);
    const Floats high = splat(finish.high);
    InRow in_row[loads];
    for (Index c = 0; c < channels; ++c, ++channel) {
        const Floats bias = splat(bias_of(finish, channel));
        Floats filter[side * side];
        UNROLL for (int tap = 0; tap < side * side; ++tap) filter[tap] =
            splat(weights[channel * side * side + tap]);
        for (Index i = last; i >= 0; i -= lanes) {
            const Index left = (band.left + i) * stride - band.planes.x.pad_begin;
            if (c == 0 || last > 0) {
                UNROLL for (int k = 0; k < loads; ++k) in_row[k] = {left + offset(k), width};
            }
            for (Index image = 0; image < band.images; ++image) {
                const Index plane = (channel * band.planes.count + band.image + image) * height;
                const bool safe = plane * width + left >= 0 &&
                                  (plane + height) * width + left + stride * lanes + side <= size;
                const float* from = job.layer.x + (plane + top) * width + left;
                float* to = sums + c * pitch + image * band.all.image_pitch + i;
                Floats partial[open] = {};
                NO_UNROLL for (Index step = 0, row = top; step < steps; ++step) {
                    UNROLL for (int j = open - 1; j >= 0; --j) partial[j] =
                        j > 0 ? partial[j - 1] : bias;
                    UNROLL for (int phase = 0; phase < stride; ++phase, ++row, from += width) {
                        if (static_cast<std::size_t>(row) >= static_cast<std::size_t>(height))
                            continue;
                        Floats loaded[loads];
                        UNROLL for (int k = 0; k < loads; ++k) loaded[k] =
                            in_row[k](from + offset(k), safe);
                        UNROLL for (int k = 0; k < stride * lanes; k += 16)
                            __builtin_prefetch(from + ahead + k);
                        UNROLL for (int k = 0; k < side; ++k) {
                            const Floats seen =
                                stride == 1  ? loaded[k]
                                : k % 2 == 0 ? every_other<0>(loaded[k], loaded[k + stride - 1])
                                             : every_other<1>(loaded[k - 1], loaded[k]);
                            UNROLL for (int ky = phase; ky < side; ky += stride)
                                partial[ky / stride] =
                                    multiply_add(filter[ky * side + k], seen, partial[ky / stride]);
                        }
                    }
                    if (step < open - 1) continue;
                    store(at_most(high, at_least(low, partial[open - 1])), to);
                    to += row_pitch;
                }
            }
        }
        activate(finish, channel, sums + c * pitch, band.places);
    }
}

/// The channels' sums are `pitch` apart. `finish` has no residual.
inline void filter_band(float* sums, Index pitch, float* stage, const BandJob& job,
                        const BandAt& band, const float* weights, const Finish& finish,
                        Index first_channel, Index channels, bool fresh) {
    const Index taps = band.planes.y.kernel * band.planes.x.kernel;
    if (job.filters_in_place) {
        const bool halves = band.planes.y.stride == 2;
        const auto filter = taps == 9 ? halves ? filter_in_place<3, 2> : filter_in_place<3, 1>
                            : halves ? filter_in_place<5, 2>
                                      : filter_in_place<5, 1>;
        return filter(sums, pitch, job, band, weights, finish, first_channel, channels);
    }
    const auto filter = taps == 9 ? filter_channels<9> : filter_channels<0>;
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
        filter_band(scratch, band.all.sum_pitch, scratch + band.all.slab * band.all.sum_pitch, job,
                    band, layer.weights, only_bias, channel, channels, channel == first);
        store_band<1>(scratch, layer, band, channel, channels);
    }
}

}  // namespace
}  // namespace espalier::simd
