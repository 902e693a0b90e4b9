// Moves a band of a convolution to scratch memory and back: see engine/conv/band_layout.h.
#pragma once

#include "kernels_cpu/simd/functions.h"

namespace espalier::simd {
namespace {

struct BandAt {
    BandAt(const BandJob& job, Index number) : all(job.sizes), planes(job.layer.planes) {
        const Index across = parts(planes.x.output, all.columns);
        const Index down = parts(planes.y.output, all.rows);
        image = number / (across * down) * all.images;
        top = number / across % down * all.rows;
        left = number % across * all.columns;
        images = least(all.images, planes.count - image);
        rows = least(all.rows, planes.y.output - top);
        columns = least(all.columns, planes.x.output - left);
        places = (images - 1) * all.image_pitch + (rows - 1) * all.row_pitch + columns;
        vectors = parts(places, lanes);
    }

    /// Whether its sums lie as its outputs do.
    bool is_flat() const {
        return places == images * rows * columns &&
               (images * rows == 1 || columns == planes.x.output);
    }

    shared::Bands all;
    Geometry planes;
    /// Of its first output.
    Index image, top, left;
    Index images, rows, columns;
    /// From the first output to just past the last, and the vectors that cover them.
    Index places, vectors;
};

/// How many of the `count` positions from `start` on, `stride` apart, are before `limit`.
INLINE Index count_before(Index limit, Index start, Index stride, Index count) {
    return least(most(stride == 1 ? limit - start : parts(limit - start, stride), 0), count);
}

/// The same rows of several channels.
struct Runs {
    Index channels, rows, length;
    Index from_channel, from_row, to_channel, to_row;
};

/// Rows are written in order, in whole vectors that end in `padding`. What one overhangs is either
/// padding, or is mended by the next. The bits of `flip` are flipped on the way.
template <int known_stride, std::int32_t flip>
NO_INLINE void copy_runs(const float* from, float* to, Runs runs, Index any_stride,
                         std::int32_t padding) {
    const Index stride = known_stride > 0 ? known_stride : any_stride;
    const Index whole = (runs.length - 1) / lanes * lanes;
    const Index rest = runs.length - whole;
    const Ints ending =
        lane_numbers() < static_cast<int>(rest) ? Ints{} + flip : Ints{} + (padding ^ flip);
    for (Index c = 0; c < runs.channels; ++c, from += runs.from_channel, to += runs.to_channel) {
        const float* source = from;
        float* target = to;
        NO_UNROLL for (Index row = 0; row < runs.rows; ++row) {
            // A core follows a few long streams by itself, and not one for each channel.
            NO_UNROLL for (Index i = 0; i < whole; i += lanes) {
                __builtin_prefetch(source + i * stride + 2 * runs.from_channel);
                store(bits_of(load_spaced(source + i * stride, stride, lanes + 1)) ^ flip,
                      target + i);
            }
            __builtin_prefetch(source + whole * stride + 2 * runs.from_channel);
            store(bits_of(load_spaced(source + whole * stride, stride, rest)) ^ ending,
                  target + whole);
            source += runs.from_row;
            target += runs.to_row;
        }
    }
}

/// The padding is written only where the stage is `fresh`: later channels leave it as it is.
template <std::int32_t flip = 0>
void stage_band(float* stage, const BandJob& job, const BandAt& band, Index first_channel,
                Index channels, bool fresh) {
    const shared::Bands& all = band.all;
    const Axis& y = band.planes.y;
    const Axis& x = band.planes.x;
    const Index height = band.rows + all.halo_y;
    const Index width = band.columns + all.halo_x;
    const Index plane = y.input * x.input;
    const Index pitch = Index{all.copies} * all.copy_pitch;
    for (Index copy = 0; copy < all.copies; ++copy, stage += all.copy_pitch) {
        const Index top = band.top * y.stride + job.table[2 * copy];
        const Index left = band.left * x.stride + job.table[2 * copy + 1];
        const Index above = count_before(0, top, y.stride, height);
        const Index before = count_before(0, left, x.stride, width);
        const Index rows = count_before(y.input, top, y.stride, height) - above;
        const Index length = count_before(x.input, left, x.stride, width) - before;
        if (fresh && (rows < height || length < width)) {
            for (Index c = 0; c < channels; ++c)
                fill(__builtin_bit_cast(float, job.padding ^ flip), stage + c * pitch,
                     band.places + all.halo_y * all.row_pitch + all.halo_x);
        }
        if (rows <= 0 || length <= 0) continue;
        Runs runs{channels,           rows,  length,       band.planes.count * plane,
                  y.stride * x.input, pitch, all.row_pitch};
        if (x.stride == 1 && length == runs.from_row && length == runs.to_row) {
            runs.length *= rows;
            runs.rows = 1;
        }
        for (Index image = 0; image < band.images; ++image) {
            const float* from = job.layer.x + first_channel * runs.from_channel +
                                (band.image + image) * plane + (top + above * y.stride) * x.input +
                                left + before * x.stride;
            float* to = stage + image * all.image_pitch + above * all.row_pitch + before;
            (x.stride == 1   ? copy_runs<1, flip>
             : x.stride == 2 ? copy_runs<2, flip>
                             : copy_runs<0, flip>)(from, to, runs, x.stride, job.padding);
        }
    }
}

template <int pool>
INLINE Floats pooled_sums(const float* from, Index pitch) {
    if constexpr (pool == 1) return load(from);
    const Floats left = larger(load(from), load(from + pitch));
    const Floats right = larger(load(from + lanes), load(from + lanes + pitch));
    return larger(every_other<0>(left, right), every_other<1>(left, right));
}

template <int pool>
NO_INLINE void store_band(const float* sums, const Layer& layer, const BandAt& band,
                          Index first_channel, Index channels) {
    const Index rows = band.rows / pool;
    const Index columns = band.columns / pool;
    const Index height = band.planes.y.output / pool;
    const Index width = band.planes.x.output / pool;
    const Index pixels = band.planes.count * height * width;
    const Index pitch = band.all.row_pitch;
    const Storer put(layer.finish, layer.y);
    for (Index m = 0; m < channels; ++m) {
        for (Index image = 0; image < band.images; ++image) {
            const Index first = (first_channel + m) * pixels + band.left / pool +
                                ((band.image + image) * height + band.top / pool) * width;
            const float* from = sums + m * band.all.sum_pitch + image * band.all.image_pitch;
            NO_UNROLL for (Index row = 0; row < rows; ++row, from += pool * pitch) {
                NO_UNROLL for (Index i = 0; i < columns; i += lanes) {
                    const Index at = first + row * width + i;
                    __builtin_prefetch(put.y + at + 2 * pixels, 1);
                    if (put.residual != nullptr) __builtin_prefetch(put.residual + at + 2 * pixels);
                    put(pooled_sums<pool>(from + i * pool, pitch), at, columns - i);
                }
            }
            activate(layer.finish, first_channel + m, layer.y + first, columns, rows, width);
        }
    }
}

}  // namespace
}  // namespace espalier::simd
