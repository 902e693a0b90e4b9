#include "engine/conv/paired_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/arithmetic.h"
#include "engine/conv/bands_shared.h"

namespace espalier {
namespace {

using Word = std::uint64_t;

/// One filter's part of a chunk.
template <class Weight>
struct ChunkRow {
    std::int32_t number = 0;
    const Weight* weights = nullptr;
    /// A bit for each that is not zero.
    Word* live = nullptr;
    int count = 0;
};

/// Without the instruction, the library's is a call.
constexpr int bits_in(Word word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return static_cast<int>(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

Word live_bits(const auto* weights, std::int64_t count) {
    std::array<std::uint8_t, 64> live{};
    for (std::int64_t i = 0; i < count; ++i) live[i] = weights[i] != 0 ? 1 : 0;
    Word bits = 0;
    for (int first = 0; first < 64; first += 8) {
        Word eight = 0;
        std::memcpy(&eight, &live[first], 8);
        bits |= eight * 0x0102040810204080 >> 56 << first;
    }
    return bits;
}

template <class Weight>
class PairLister {
    using Row = ChunkRow<Weight>;

public:
    PairLister(std::int64_t positions, std::int64_t entries)
        : words_(divide_up(positions, 64)),
          bits_(words_ * shared::paired_set),
          entries_(positions) {
        lists_.positions.reserve(entries);
        lists_.values.reserve(2 * entries);
    }

    /// `count` weights of each of `filters`, which are `pitch` apart.
    void add_set(const Weight* weights, std::int64_t filters, std::int64_t pitch,
                 std::int64_t count) {
        std::array<Row, shared::paired_set> rows;
        const std::int64_t even = round_up(filters, 2);
        std::ranges::fill(bits_, 0);
        for (std::int32_t m = 0; m < even; ++m) {
            Row& row = rows[m] = {m, weights + std::min<std::int64_t>(m, filters - 1) * pitch,
                                  &bits_[m * words_]};
            for (std::int64_t i = 0; i < count && m < filters; i += 64) {
                row.live[i / 64] =
                    live_bits(row.weights + i, std::min<std::int64_t>(64, count - i));
                row.count += bits_in(row.live[i / 64]);
            }
        }
        // The fullest that is left takes the partner that saves most loads and wastes least.
        for (Row *next = rows.data(), *end = next + even; next < end; next += 2) {
            std::iter_swap(next, std::ranges::max_element(next, end, {}, &Row::count));
            Row* partner = next + 1;
            int best = -1;
            for (Row* other = next + 1; other < end; ++other) {
                int worth = other->count;
                for (std::int64_t i = 0; i < words_; ++i)
                    worth += 2 * bits_in(next->live[i] & other->live[i]);
                if (worth <= best) continue;
                best = worth;
                partner = other;
            }
            std::iter_swap(next + 1, partner);
            add_pair(next[0], next[1]);
        }
    }

    WeightLists<Weight> finish() {
        lists_.starts.push_back(static_cast<std::int32_t>(lists_.positions.size()));
        return std::move(lists_);
    }

private:
    /// Returns the end.
    std::int32_t* list_bits(std::int32_t* to, const auto& word) const {
        for (std::int32_t i = 0; i < words_; ++i) {
            for (Word bits = word(i); bits != 0; bits &= bits - 1)
                *to++ = 64 * i + std::countr_zero(bits);
        }
        return to;
    }

    /// `a` has no fewer weights than `b`.
    void add_pair(const Row& a, const Row& b) {
        std::int32_t* both = entries_.data();
        std::int32_t* of_a = list_bits(both, [&](auto i) { return a.live[i] & b.live[i]; });
        std::int32_t* of_b = list_bits(of_a, [&](auto i) { return a.live[i] & ~b.live[i]; });
        list_bits(of_b, [&](auto i) { return b.live[i] & ~a.live[i]; });
        const auto same = static_cast<std::int32_t>(of_a - both) + a.count - b.count;
        const auto first = static_cast<std::int32_t>(lists_.positions.size());
        lists_.starts.insert(lists_.starts.end(), {first, first + same, a.number | b.number << 16});
        lists_.positions.resize(first + a.count);
        lists_.values.resize(2 * lists_.positions.size());
        for (std::int32_t i = 0; i < a.count; ++i) {
            const std::int32_t other = i < same ? both[i] : of_b[i - same];
            lists_.positions[first + i] = both[i] | other << 16;
            lists_.values[2 * (first + i)] = a.weights[both[i]];
            lists_.values[2 * (first + i) + 1] = b.count > 0 ? b.weights[other] : 0;
        }
    }

    std::int64_t words_;
    std::vector<Word> bits_;
    std::vector<std::int32_t> entries_;
    WeightLists<Weight> lists_;
};

}  // namespace

template <class Weight>
WeightLists<Weight> list_pairs(const ConvShape& shape, const std::vector<Weight>& weights,
                               std::int64_t chunk) {
    const std::int64_t size = shape.filter_size();
    const std::int64_t positions = chunk * shape.planes.taps();
    // Room that is never touched costs nothing, and growing would.
    PairLister<Weight> lister(positions, std::ssize(weights) / 2);
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t begin = 0; begin < size; begin += positions) {
            for (std::int64_t m = 0; m < shape.outputs; m += shared::paired_set) {
                lister.add_set(&weights[(group * shape.outputs + m) * size + begin],
                               std::min<std::int64_t>(shared::paired_set, shape.outputs - m), size,
                               std::min(positions, size - begin));
            }
        }
    }
    return lister.finish();
}

template WeightLists<float> list_pairs(const ConvShape&, const std::vector<float>&, std::int64_t);
template WeightLists<std::int32_t> list_pairs(const ConvShape&, const std::vector<std::int32_t>&,
                                              std::int64_t);

}  // namespace espalier
