// The kernels of one instruction set, and the plain data that they take.
//
// This room is compiled once for each set, with that set's flags. So it calls no inline function
// from outside itself, not even the standard library's: the linker keeps one copy of each, and
// might keep one that an older processor cannot run.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/conv/bands_shared.h"
#include "engine/tensor/function_shared.h"

namespace espalier::simd {

using Index = std::ptrdiff_t;

/// As `WindowAxis`.
struct Axis {
    Index input, output, kernel, stride, dilation, pad_begin, pad_end;
};

/// As `Planes`.
struct Geometry {
    Index count;
    Axis y, x;
};

/// As `Epilogue`. Any pointer may be null. A sum is clamped as it is stored. Then, unless it is
/// COPY, comes `function`, and after that `relu`.
struct Finish {
    const float* bias;
    const float* residual;
    const float* slopes;
    float low, high;
    shared::Function function;
    bool relu;
};

/// What all convolutions have. `inputs` and `outputs` are those of a group.
struct Layer {
    Geometry planes;
    Index groups, inputs, outputs;
    const float* x;
    const float* weights;
    Finish finish;
    /// 2 to store the maximum of each 2x2 sums, and otherwise 1.
    Index pool;
    float* y;
};

enum class Lists { dense, sparse, pairs, quartets };

/// Items: bands, then groups, then slabs. See engine/conv/bands.h and packed_weights.h.
struct BandJob {
    Layer layer;
    shared::Bands sizes;
    const std::int32_t* table;
    Index slabs;
    Index chunk, tile_rows, tile_vectors;
    const std::int32_t* starts;
    /// For dense lists, which all share them: 0, 1, 2 and so on.
    const std::int32_t* positions;
    Lists lists;
    /// The depthwise filter is 3x3 or 5x5, at a stride of 1 or 2, and reads the input where it is.
    /// The bands are then those of a pointwise layer.
    bool filters_in_place;
    /// Of a depthwise convolution that the input first passes through; or null.
    const float* filters;
    Finish filter_finish;
    /// The bits of what lies round the input.
    std::int32_t padding;
};

/// Items: patches, then groups, then slabs. See engine/conv/winograd.h.
struct WinogradJob {
    Layer layer;
    /// Outputs along a tile.
    Index side;
    /// Tiles down and across a patch.
    Index rows, columns;
    /// Of output channels: the panels in a slab, and the slabs in a group.
    Index panels, slabs;
};

/// Items: planes, then pieces of `rows` rows of output.
struct PoolJob {
    Geometry planes;
    const float* x;
    float* y;
    Index rows, pitch;
    /// Null for a maximum. An average is a sum times one of each.
    const float* row_shares;
    const float* column_shares;
};

/// The transpose of a window. The plane of `x` that a tap reads is `tap_pitch` past the last one's.
/// Items: planes, then pieces of `rows` rows of `y`. With no weights, each is 1.
struct SpreadJob {
    Layer layer;
    Index tap_pitch, rows;
};

/// A program runs the steps of engine/tensor/tile_network.h. Each is a code, and then the places of
/// what it reads and of what it makes: taps among the keys, and wires among the `wires`.
///
/// A code below `first_sort` is a merge of lists with those of the `merge_lengths`. From there on
/// come the sorts of 1 to `longest_list` taps, and then the selections among 1, 2 or more pairs.
inline constexpr int merge_lengths[][2] = {{1, 1}, {2, 2}, {4, 2}, {4, 4}, {6, 3},
                                           {5, 5}, {8, 4}, {7, 7}, {8, 8}, {9, 9}};
inline constexpr int longest_list = 9, first_sort = sizeof(merge_lengths) / sizeof(*merge_lengths),
                     first_select = first_sort + longest_list;

/// Medians of `tile` rows at a time, from keys that are padded already.
struct MedianRows {
    const std::int32_t* keys;
    /// From one tile's keys to the next's.
    Index tile_pitch;
    Index rows, columns, tile;
    float* y;
    /// With no `results`, it is only the places of one window's 4, 9, 16 or 25 taps.
    const std::int32_t* program;
    Index program_length;
    /// The place of each row's median.
    const std::int32_t* results;
    /// Each has `vectors_a_wire` vectors. The first is for the largest key, which fills up lists.
    std::int32_t* wires;
};
inline constexpr Index vectors_a_wire = 4;

/// One tile of engine/tensor/rank_tiles.h. Of the axes, only the outputs and the window count.
struct RankJob {
    Axis y, x;
    /// Of the input.
    Index rows, columns;
    float* to;
    Index to_pitch;
    /// A word for each element. At first `spare` holds their keys.
    std::uint64_t* items;
    std::uint64_t* spare;
    std::uint64_t* table;
    /// Of each element. A row has a run of `pitch` for each phase of the stride.
    std::int16_t* buckets;
    Index pitch;
    /// Room for three for each row and each column.
    std::int32_t* lines;
};
inline constexpr int rank_digit_bits = 11;

/// `count` lines, whose first elements are `line_step` apart.
struct LineBundle {
    const float* x;
    Index count, line_step, length, step;
};

/// Rows of y = a b. Those of `b` and of `y` are runs of neighbours.
struct Product {
    const float* a;
    const float* b;
    float* y;
    Index rows, depth, columns;
    Index a_row_step, a_step, b_row_step, y_row_step;
};

/// Those that take an item may use their own thread's `scratch`.
struct Kernels {
    int lanes, registers;

    void (*conv_band)(const BandJob& job, Index item, float* scratch);
    void (*depthwise_band)(const BandJob& job, Index item, float* scratch);
    void (*winograd)(const WinogradJob& job, Index item, float* scratch);
    void (*spread)(const SpreadJob& job, Index item, float* scratch);
    void (*dot_products)(const Layer& layer, Index first, Index end);

    void (*pool)(const PoolJob& job, Index item, float* scratch);
    /// Integers in the order of the floats. Returns whether any is NaN.
    bool (*make_keys)(const float* x, Index step, std::int32_t* keys, Index count);
    /// Every `stride`th key of a row, `count` of them, from each of its first `phases` on.
    void (*split_phases)(const std::int32_t* row, Index stride, Index phases, Index count,
                         std::int32_t* to, Index pitch);
    void (*median_by_steps)(const MedianRows& job);
    /// For a square window of 3, 5, 7 or 9 at stride 1, with a tile of 2. It needs no wires.
    void (*median_of_squares)(const MedianRows& job, Index side);
    void (*median_by_ranks)(const RankJob& job);

    /// An input that the function does not take may be null.
    void (*map)(shared::Function function, const float* a, const float* b, const float* c, float* y,
                Index count);
    /// y = max(x * scale + shift, low).
    void (*scale_shift)(const float* x, float scale, float shift, float low, float* y, Index count);
    /// y += x * scale.
    void (*add_scaled)(const float* x, float scale, float* y, Index count);
    void (*standardize)(const float* x, float epsilon, float* y, Index count);
    /// These three take at most `lanes` lines.
    void (*line_sums)(const LineBundle& lines, float factor, float* sums);
    void (*line_maxima)(const LineBundle& lines, bool last, float* maxima, float* places);
    void (*softmax)(const LineBundle& lines, bool log, float* y);
    void (*multiply)(const Product& product);

    /// Does nothing but multiply and add, and returns how many times it did.
    Index (*peak)(Index steps, float* scratch);
};

// A build has those of its architecture.
extern const Kernels plain_kernels, avx2_kernels, avx512_kernels, neon_kernels;

}  // namespace espalier::simd
