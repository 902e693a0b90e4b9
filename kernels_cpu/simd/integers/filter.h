// A 3x3 depthwise filter on bytes, read where they are.
//
// Three neighbouring words are shuffled into one for each channel, with that channel's three bytes.
// One product then does a row of taps. `filter_words` puts the weights in the same order.
#pragma once

#include "kernels_cpu/simd/band.h"
#include "kernels_cpu/simd/integers/rescale.h"

namespace espalier::simd {
namespace {

INLINE void gather_channels(Words left, Words middle, Words right, Floats (&channels)[4]) {
    const Words even = merged<0x00FF00FF>(left, middle << 8);
    const Words odd = merged<0x00FF00FF>(left >> 8, middle);
    channels[0] = as<Floats>(merged<0xFFFF>(even, right << 16));
    channels[1] = as<Floats>(merged<0xFFFF>(odd, right << 16));
    channels[2] = as<Floats>(merged<0xFFFF>(right >> 16, even));
    channels[3] = as<Floats>(merged<0xFFFF>(right >> 16, odd));
}

/// Where the results of one word of channels go.
struct Filtered {
    float* first;
    Index image_pitch, row_pitch;
    std::int32_t flip;
};

/// It goes down each column of vectors, as `filter_in_place` does for floats.
template <int stride>
NO_INLINE void filter_word(const IntegerJob& job, const BandAt& band, Index word, Filtered target) {
    constexpr int open = 2 / stride + 1;
    constexpr int loads = stride == 1 ? 3 : 4;
    const auto offset = [](int i) { return stride == 1 ? i : i / 2 * 2 + i % 2 * lanes; };
    const Index height = band.planes.y.input;
    const Index width = band.planes.x.input;
    const Index ahead = band.planes.count * height * width;
    const Index size = job.layer.groups * job.layer.inputs * ahead;
    const Index top = band.top * stride - band.planes.y.pad_begin;
    const Index steps = band.rows + open - 1;
    const float* weights = job.filters + 12 * word;
    const float* biases = job.filter_finish.bias + 4 * word;
    const Rescaler rescale(job.filter_rescale, 4 * word);
    const Ints padding = Ints{} + (job.padding ^ sign_flip);
    for (Index i = 0; i < band.columns; i += lanes) {
        const Index left = (band.left + i) * stride - band.planes.x.pad_begin;
        const Index count = band.columns - i;
        InRow in_row[loads];
        Ints flips[loads];
        UNROLL for (int k = 0; k < loads; ++k) {
            in_row[k] = {left + offset(k), width};
            const Ints lane = lane_numbers();
            const Ints inside = (lane >= static_cast<int>(in_row[k].first)) &
                                (lane < static_cast<int>(in_row[k].end));
            flips[k] = inside ? Ints{} + sign_flip : padding;
        }
        for (Index image = 0; image < band.images; ++image) {
            const Index plane = (word * band.planes.count + band.image + image) * height;
            const bool safe = plane * width + left >= 0 &&
                              (plane + height) * width + left + stride * lanes + 3 <= size;
            const float* from = job.layer.x + (plane + top) * width + left;
            float* to = target.first + image * target.image_pitch + i;
            Floats partial[open][4] = {};
            NO_UNROLL for (Index step = 0, row = top; step < steps; ++step) {
                UNROLL for (int r = 0; r < 4; ++r) {
                    UNROLL for (int j = open - 1; j >= 0; --j) partial[j][r] =
                        j > 0 ? partial[j - 1][r] : splat(biases[r]);
                }
                UNROLL for (int phase = 0; phase < stride; ++phase, ++row, from += width) {
                    Floats seen[4] = {as<Floats>(padding), as<Floats>(padding), as<Floats>(padding),
                                      as<Floats>(padding)};
                    if (static_cast<std::size_t>(row) < static_cast<std::size_t>(height)) {
                        Floats x[loads];
                        UNROLL for (int k = 0; k < loads; ++k) x[k] =
                            as<Floats>(bits_of(in_row[k](from + offset(k), safe)) ^ flips[k]);
                        UNROLL for (int k = 0; k < stride * lanes; k += 16)
                            __builtin_prefetch(from + ahead + k);
                        if constexpr (stride == 1) {
                            gather_channels(as<Words>(x[0]), as<Words>(x[1]), as<Words>(x[2]),
                                            seen);
                        } else {
                            gather_channels(as<Words>(every_other<0>(x[0], x[1])),
                                            as<Words>(every_other<1>(x[0], x[1])),
                                            as<Words>(every_other<0>(x[2], x[3])), seen);
                        }
                    }
                    UNROLL for (int ky = phase; ky < 3; ky += stride) {
                        UNROLL for (int r = 0; r < 4; ++r) partial[ky / stride][r] = add_products(
                            splat(weights[3 * r + ky]), seen[r], partial[ky / stride][r]);
                    }
                }
                if (step < open - 1) continue;
                store_up_to(as<Floats>(bits_of(rescale.alone(partial[open - 1])) ^ target.flip), to,
                            count);
                to += target.row_pitch;
            }
        }
    }
}

INLINE void filter_word(const IntegerJob& job, const BandAt& band, Index word, Filtered target) {
    (band.planes.y.stride == 1 ? filter_word<1> : filter_word<2>)(job, band, word, target);
}

inline void filter_to_output(const IntegerJob& job, Index item, float* /*scratch*/) {
    const BandAt band(job, item / job.slabs);
    const Index width = band.planes.x.output;
    const Index plane = band.planes.y.output * width;
    const Index first = item % job.slabs * job.chunk;
    for (Index word = first; word < least(first + job.chunk, job.layer.groups); ++word) {
        float* to = job.layer.y + (word * band.planes.count + band.image) * plane +
                    band.top * width + band.left;
        filter_word(job, band, word, {to, plane, width, 0});
        for (Index row = 0; job.rescale.table != nullptr && row < band.images * band.rows; ++row)
            look_up(job.rescale.table, to + row * width, to + row * width, band.columns);
    }
}

}  // namespace
}  // namespace espalier::simd
