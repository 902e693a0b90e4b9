// The medians of one tile of large windows: see engine/tensor/rank_tiles.h.
#pragma once

#include "kernels_cpu/simd/median.h"

namespace espalier::simd {
namespace {

using Word = std::uint64_t;
using Shorts = std::int16_t __attribute__((vector_size(4 * lanes), may_alias));

/// The words of this many buckets lie together, and fill a cache line.
inline constexpr Index word_group = 8;

/// Leaves the `items` in order: each is a key with its sign flipped, a row and a column.
NO_INLINE void sort_tile(const RankJob& job) {
    constexpr std::uint32_t mask = (1 << rank_digit_bits) - 1;
    constexpr std::uint32_t sign = 0x80000000;
    std::uint32_t starts[3][mask + 1] = {};
    const Index rows = job.rows;
    const Index columns = job.columns;
    const auto* keys = reinterpret_cast<const std::uint32_t*>(job.spare);
    for (Index i = 0; i < rows * columns; ++i) {
        UNROLL for (int digit = 0; digit < 3;
                    ++digit)++ starts[digit][(keys[i] ^ sign) >> rank_digit_bits * digit & mask];
    }
    std::uint32_t totals[3] = {};
    for (std::uint32_t value = 0; value <= mask; ++value) {
        UNROLL for (int digit = 0; digit < 3; ++digit) {
            const std::uint32_t count = starts[digit][value];
            starts[digit][value] = totals[digit];
            totals[digit] += count;
        }
    }
    Word* from = job.items;
    Word* to = job.spare;
    for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < columns; ++column, ++keys)
            from[starts[0][*keys & mask]++] = Word{*keys ^ sign} << 32 | row << 16 | column;
    }
    UNROLL for (int digit = 1; digit < 3; ++digit) {
        for (Index i = 0; i < rows * columns; ++i)
            to[starts[digit][from[i] >> (32 + rank_digit_bits * digit) & mask]++] = from[i];
        to = from;
        from = job.spare;
    }
}

/// For a row or a column of the input: the table's first line whose windows reach it, the line
/// after the last, and its part of an element's place among the buckets.
struct Reach {
    std::int32_t first, end, place;
};

INLINE void find_reach(Reach* reach, Index count, const Axis& axis, Index first_line,
                       const auto& place) {
    for (std::uint32_t i = 0, stride = axis.stride; static_cast<Index>(i) < count; ++i) {
        const std::uint32_t before = most(Index{1} + i - axis.kernel, 0) + stride - 1;
        reach[i] = {static_cast<std::int32_t>(word_group * (first_line + before / stride)),
                    static_cast<std::int32_t>(word_group *
                                              (first_line + least(i / stride + 1, axis.output))),
                    static_cast<std::int32_t>(place(i, stride))};
    }
}

/// A bit is flipped at the first line that reaches its element, and after the last.
NO_INLINE void index_ranks(const RankJob& job) {
    auto* across = reinterpret_cast<Reach*>(job.lines);
    Reach* down = across + job.columns;
    find_reach(across, job.columns, job.x, 0,
               [&](auto i, auto stride) { return i % stride * job.pitch + i / stride; });
    find_reach(down, job.rows, job.y, job.x.output,
               [&](auto i, auto) { return i * job.x.stride * job.pitch; });
    const Index lines = job.x.output + job.y.output + 1;
    const Index count = job.rows * job.columns;
    std::int16_t* buckets = job.buckets;
    Word* group = job.table;
    for (Index first = 0; first < count; first += 64 * word_group, group += lines * word_group) {
        const Word* items = job.items + first;
        fill(0, reinterpret_cast<float*>(group), 2 * lines * word_group);
        // Neighbouring ranks often share a row. Taking the buckets in turn keeps their flips apart.
        for (Index place = 0; place < 64; ++place) {
            const Word bit = Word{1} << place;
            const Index present = least(word_group, parts(count - first - place, 64));
            for (Index b = 0; b < present; ++b) {
                const auto item = static_cast<std::uint32_t>(items[64 * b + place]);
                const Reach column = across[item & 0xFFFF];
                const Reach row = down[item >> 16];
                Word* words = group + b;
                words[column.first] ^= bit;
                words[column.end] ^= bit;
                words[row.first] ^= bit;
                words[row.end] ^= bit;
                buckets[row.place + column.place] = static_cast<std::int16_t>(first / 64 + b);
            }
        }
        constexpr int vectors = 2 * word_group / lanes;
        Ints reached[vectors] = {};
        for (Ints *line = reinterpret_cast<Ints*>(group), *end = line + lines * vectors; line < end;
             line += vectors) {
            UNROLL for (int v = 0; v < vectors; ++v) line[v] = reached[v] ^= line[v];
        }
    }
}

/// Where the set bit is that has `below` set bits under it.
INLINE int nth_bit(Word word, int below) {
#if defined(__AVX512F__)
    // Some processors with AVX2 take hundreds of cycles for this.
    return __builtin_ctzll(_pdep_u64(Word{1} << below, word));
#else
    int place = 0;
    UNROLL for (int step = 32; step > 0; step /= 2) place +=
        step & -static_cast<int>(__builtin_popcountll(word << (64 - step - place)) <= below);
    return place;
#endif
}

/// How the counts below their pivots change, as a vector of windows moves down to row `y`.
INLINE Shorts change_below(const RankJob& job, Index y, Index x, Shorts pivots) {
    const Index row_pitch = job.x.stride * job.pitch;
    const Index height = job.y.kernel * row_pitch;
    Shorts change = {};
    for (Index row = (y - 1) * job.y.stride; row < y * job.y.stride; ++row) {
        for (Index phase = 0; phase < job.x.stride; ++phase) {
            const std::int16_t* from = job.buckets + row * row_pitch + phase * job.pitch + x;
            // A shift by 15 gives -1 where the difference is negative.
            for (Index tap = phase; tap < job.x.kernel; tap += job.x.stride, ++from) {
                change += ((load<Shorts>(from) - pivots) >> 15) -
                          ((load<Shorts>(from + height) - pivots) >> 15);
            }
        }
    }
    return change;
}

/// The walks are mispredicted, so the long chains that pick a bit come in a loop of their own.
NO_INLINE void find_medians(const RankJob& job) {
    constexpr Index run = 2 * lanes;
    const Index width = job.x.output;
    const Index group_pitch = word_group * (width + job.y.output + 1);
    const auto rank = static_cast<int>((job.y.kernel * job.x.kernel - 1) / 2);
    for (Index left = 0; left < width; left += run) {
        const Index count = least(run, width - left);
        std::int16_t pivots[run] = {};
        int belows[run] = {};
        for (Index y = 0; y < job.y.output; ++y) {
            std::int16_t changes[run];
            store(y == 0 ? Shorts{} : change_below(job, y, left, load<Shorts>(pivots)), changes);
            Word words[run];
            const Word* row = job.table + word_group * (width + y);
            const Word* column = job.table + word_group * left;
            for (Index i = 0; i < count; ++i, column += word_group) {
                const auto members = [&](std::uint32_t bucket) {
                    const Index at = bucket / word_group * group_pitch + bucket % word_group;
                    return row[at] & column[at];
                };
                int pivot = pivots[i];
                int below = belows[i] + changes[i];
                while (below > rank) below -= __builtin_popcountll(members(--pivot));
                Word word = members(pivot);
                for (; below + __builtin_popcountll(word) <= rank; word = members(++pivot))
                    below += __builtin_popcountll(word);
                pivots[i] = static_cast<std::int16_t>(pivot);
                belows[i] = below;
                words[i] = word;
            }
            std::int32_t keys[run] = {};
            for (Index i = 0; i < count; ++i) {
                const Word item = job.items[64 * pivots[i] + nth_bit(words[i], rank - belows[i])];
                keys[i] = static_cast<std::int32_t>(item >> 32 ^ 0x80000000);
            }
            for (Index i = 0; i < count; i += lanes)
                store_median(load<Ints>(keys + i), job.to + y * job.to_pitch + left + i, count - i);
        }
    }
}

inline void median_by_ranks(const RankJob& job) {
    sort_tile(job);
    index_ranks(job);
    find_medians(job);
}

}  // namespace
}  // namespace espalier::simd
