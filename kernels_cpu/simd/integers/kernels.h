// The integer kernels of one instruction set, and the plain data that they take. Words of four
// bytes go by the type of floats: see engine/integers/bytes.h.
#pragma once

#include "kernels_cpu/simd/kernels.h"

namespace espalier::simd {

/// As `Rounding`.
struct ToLevels {
    float low, high;
    std::int32_t zero_point;
};

/// As `Addition`.
struct LevelSum {
    float factor;
    const float* other;
    std::int32_t other_zero_point;
    float other_factor;
    ToLevels rounding;
};

/// From sums to the output, as in `IntegerConv`. `sum.other` and `table` may be null.
struct Rescale {
    const float* scales;
    const float* offsets;
    /// Above 0, it makes floats for that many channels, and nothing below counts.
    Index float_channels;
    ToLevels rounding;
    LevelSum sum;
    const std::uint8_t* table;
};

/// Of its `Finish`es only the biases count, which are integers. A filter is 3x3.
struct IntegerJob : BandJob {
    Rescale rescale, filter_rescale;
};

/// As `AxisTaps`: those of all `outputs`, and where each one's begin.
struct TapLists {
    struct Tap {
        std::int32_t source;
        float weight;
    };
    const Tap* taps;
    const std::int32_t* starts;
    Index outputs;
};

/// As `ByteBlend`.
struct BlendJob {
    const float* x;
    float* y;
    Index depth, height, width;
    std::int32_t zero_point;
    float factor;
    ToLevels rounding;
};

struct IntegerKernels {
    /// As in `ByteProducts`.
    int pair_limit;
    bool is_signed, is_one_instruction, takes_quartets;

    void (*conv_band)(const IntegerJob& job, Index item, float* scratch);
    /// For one pixel, where a tile has two vectors of rows.
    void (*conv_pixel)(const IntegerJob& job, Index item, float* scratch);
    /// Items: bands, then slabs of `chunk` words of channels.
    void (*filter_band)(const IntegerJob& job, Index item, float* scratch);
    void (*max_pool)(const PoolJob& job, Index item, float* scratch);
    /// Words are their own keys. The job has `results`.
    void (*median)(const MedianRows& job);
    /// One row of one plane.
    void (*blend)(const BlendJob& job, TapLists deep, TapLists down, TapLists across, Index row,
                  float* scratch);

    /// The rest take `count` words. Their `channels` rows of floats are `pitch` apart.
    void (*to_bytes)(const float* x, Index pitch, Index channels, float scale,
                     std::int32_t zero_point, float* y, Index count);
    void (*to_floats)(const float* x, float scale, std::int32_t zero_point, float* y, Index pitch,
                      Index channels, Index count);
    void (*add)(const float* x, std::int32_t zero_point, const LevelSum& sum, float* y,
                Index count);
    void (*look_up)(const std::uint8_t* table, const float* x, float* y, Index count);
    /// Adds each channel's bytes to its own of four `sums`.
    void (*add_up)(const float* x, Index count, std::int64_t* sums);
};

// A build has those of its architecture.
extern const IntegerKernels plain_integers, avx2_integers, avx2_vnni_integers, avx512_integers,
    avx512_vnni_integers, neon_integers, neon_dot_integers;

}  // namespace espalier::simd
