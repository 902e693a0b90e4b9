// Average pools and linear resizing, from bytes to bytes.
//
// A row is blended down into floats, with the four channels of each pixel side by side. Each tap
// across is then one short vector, whatever the stride or the scale.
#pragma once

#include "kernels_cpu/simd/integers/rescale.h"

namespace espalier::simd {
namespace {

inline void blend_row(const BlendJob& job, TapLists deep, TapLists down, TapLists across, Index row,
                      float* scratch) {
    using Pixel = float __attribute__((vector_size(16), may_alias));
    const float* plane =
        job.x + row / down.outputs / deep.outputs * job.depth * job.height * job.width;
    const std::int32_t* layers = deep.starts + row / down.outputs % deep.outputs;
    const std::int32_t* start = down.starts + row % down.outputs;
    float* to = scratch;
    NO_UNROLL for (Index i = 0; i < job.width; i += lanes, to += 4 * lanes) {
        Floats sums[4] = {};
        NO_UNROLL for (Index k = start[0]; k < start[1]; ++k) {
            Floats levels[4] = {};
            NO_UNROLL for (Index d = layers[0]; d < layers[1]; ++d) {
                const Index source = deep.taps[d].source * job.height + down.taps[k].source;
                const Floats word = load_up_to(plane + source * job.width + i, job.width - i);
                UNROLL for (int r = 0; r < 4; ++r) levels[r] +=
                    deep.taps[d].weight * level_in(word, r, job.zero_point);
            }
            UNROLL for (int r = 0; r < 4; ++r) sums[r] += down.taps[k].weight * levels[r];
        }
        const Floats even[2] = {in_turns<0>(sums[0], sums[2]), in_turns<1>(sums[0], sums[2])};
        const Floats odd[2] = {in_turns<0>(sums[1], sums[3]), in_turns<1>(sums[1], sums[3])};
        UNROLL for (int half = 0; half < 2; ++half) {
            store(in_turns<0>(even[half], odd[half]), to + 2 * half * lanes);
            store(in_turns<1>(even[half], odd[half]), to + (2 * half + 1) * lanes);
        }
    }
    NO_UNROLL for (Index i = 0, k = 0; i < across.outputs; ++i) {
        Pixel sum = {};
        NO_UNROLL for (const Index end = across.starts[i + 1]; k < end; ++k) sum +=
            across.taps[k].weight * load<Pixel>(scratch + 4 * Index{across.taps[k].source});
        store(sum, to + 4 * i);
    }
    NO_UNROLL for (Index i = 0; i < across.outputs; i += lanes, to += 4 * lanes) {
        Floats pixels[4];
        UNROLL for (int v = 0; v < 4; ++v) pixels[v] =
            nearest_level(load(to + v * lanes) * job.factor, job.rounding);
        const Floats even[2] = {every_other<0>(pixels[0], pixels[1]),
                                every_other<0>(pixels[2], pixels[3])};
        const Floats odd[2] = {every_other<1>(pixels[0], pixels[1]),
                               every_other<1>(pixels[2], pixels[3])};
        store_up_to(word_of({every_other<0>(even[0], even[1]), every_other<0>(odd[0], odd[1]),
                             every_other<1>(even[0], even[1]), every_other<1>(odd[0], odd[1])},
                            job.rounding),
                    job.y + row * across.outputs + i, across.outputs - i);
    }
}

}  // namespace
}  // namespace espalier::simd
