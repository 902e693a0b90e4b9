#include "kernels_cpu/pool/median_ranks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels_cpu/pool/padded_plane.h"

namespace espalier {
namespace {

constexpr double cycles_to_select_a_tap = 12;
constexpr double cycles_to_rank_an_element = 25;
constexpr double cycles_to_move_a_rank = 2.5;

/// A sort key in the upper half, and a place in the tile in the lower.
using Entry = std::uint64_t;

/// By their upper halves. The result is in `spare`.
void radix_sort(Entry* entries, Entry* spare, std::int64_t count) {
    constexpr int bits = 11;
    constexpr Entry mask = (1 << bits) - 1;
    std::array<std::array<std::uint32_t, mask + 1>, 3> starts{};
    for (const Entry entry : std::span(entries, count)) {
        for (int digit = 0; digit < 3; ++digit)
            ++starts[digit][entry >> (32 + bits * digit) & mask];
    }
    for (int digit = 0; digit < 3; ++digit, std::swap(entries, spare)) {
        auto& next = starts[digit];
        std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
        for (const Entry entry : std::span(entries, count))
            spare[next[entry >> (32 + bits * digit) & mask]++] = entry;
    }
}

/// A set of ranks as bits, with a mark that stays near its median.
class RankSet {
public:
    RankSet(std::uint64_t* words, std::int64_t ranks) : words_(words) {
        std::fill_n(words, divide_up(ranks, 64), 0);
    }

    /// `sign` is 1 to add the `count` ranks that are `step` apart, and -1 to take them out.
    void change(const std::uint32_t* ranks, std::int64_t step, std::int64_t count, int sign) {
        const std::uint32_t limit = mark_ * 64;
        std::int32_t under = 0;
        for (std::int64_t i = 0; i < count; ++i) {
            const std::uint32_t rank = ranks[i * step];
            words_[rank / 64] ^= std::uint64_t{1} << rank % 64;
            under += rank < limit ? 1 : 0;
        }
        below_ += sign * under;
    }

    /// The member that has `place` others below it.
    std::int64_t member(std::int64_t place) {
        while (below_ > place) below_ -= std::popcount(words_[--mark_]);
        for (int more = 0; below_ + (more = std::popcount(words_[mark_])) <= place; ++mark_)
            below_ += more;
        std::uint64_t word = words_[mark_];
        for (std::int64_t skip = place - below_; skip > 0; --skip) word &= word - 1;
        return std::int64_t{mark_} * 64 + std::countr_zero(word);
    }

private:
    std::uint64_t* words_;
    /// A word, and the members in those before it.
    std::uint32_t mark_ = 0;
    std::int64_t below_ = 0;
};

struct RankedMedian {
    Planes planes;
    Border border;
    const float* x;
    float* y;
    /// Outputs in a tile.
    std::int64_t height, width;

    static std::int64_t reach(const WindowAxis& axis, std::int64_t outputs) {
        return (outputs - 1) * axis.stride + axis.kernel;
    }
    std::int64_t elements() const { return reach(planes.y, height) * reach(planes.x, width); }
    std::int64_t down() const { return divide_up(planes.y.output, height); }
    std::int64_t across() const { return divide_up(planes.x.output, width); }

    /// Sorts the tile's `rows` by `columns` into `sorted`. Returns whether any is NaN.
    bool sort(const PaddedPlane& input, std::int64_t top, std::int64_t left, std::int64_t rows,
              std::int64_t columns, Entry* spare, Entry* sorted) const {
        bool has_nan = false;
        Entry place = 0;
        for (std::int64_t row = 0; row < rows; ++row) {
            const float* line = input.row(top + row);
            for (std::int64_t i = 0; i < columns; ++i, ++place) {
                const float value = padded_value(line, planes.x, left + i, border);
                has_nan |= std::isnan(value);
                // NaNs sort last, whatever their sign.
                const std::int32_t key = std::isnan(value) ? INT32_MAX : key_of(value);
                spare[place] = Entry{static_cast<std::uint32_t>(key) ^ 0x80000000} << 32 | place;
            }
        }
        radix_sort(spare, sorted, rows * columns);
        return has_nan;
    }

    void operator()(std::int64_t item, float* scratch) const {
        const WindowAxis& v = planes.y;
        const WindowAxis& h = planes.x;
        const std::int64_t plane = item / (down() * across());
        const std::int64_t top = item / across() % down() * height;
        const std::int64_t left = item % across() * width;
        const std::int64_t rows = std::min(height, v.output - top);
        const std::int64_t columns = std::min(width, h.output - left);
        const std::int64_t pitch = reach(h, columns);
        const std::int64_t count = reach(v, rows) * pitch;
        auto* sorted = reinterpret_cast<Entry*>(scratch);
        Entry* spare = sorted + count;
        auto* ranks = reinterpret_cast<std::uint32_t*>(spare + count);
        const bool has_nan =
            sort({planes, border, x + plane * v.input * h.input}, top * v.stride,
                 left * h.stride - h.pad_begin, reach(v, rows), pitch, spare, sorted);
        for (std::uint32_t rank = 0; rank < count; ++rank)
            ranks[static_cast<std::uint32_t>(sorted[rank])] = rank;
        const auto value_at = [&](std::int64_t rank) {
            return value_of_key(static_cast<std::int32_t>((sorted[rank] >> 32) ^ 0x80000000));
        };

        // The window goes down one column of outputs and up the next.
        RankSet window(spare, count);
        const auto change_rows = [&](const std::uint32_t* first, std::int64_t number, int sign) {
            for (std::int64_t i = 0; i < number; ++i)
                window.change(first + i * pitch, 1, h.kernel, sign);
        };
        const std::uint32_t* corner = ranks;
        change_rows(corner, v.kernel, 1);
        float* to = y + (plane * v.output + top) * h.output + left;
        for (std::int64_t column = 0, row = 0; column < columns; ++column) {
            for (std::int64_t i = 0; column > 0 && i < h.stride; ++i, ++corner) {
                window.change(corner, pitch, v.kernel, -1);
                window.change(corner + h.kernel, pitch, v.kernel, 1);
            }
            const int way = column % 2 == 0 ? 1 : -1;
            for (std::int64_t done = 1;; ++done, row += way) {
                const bool spoilt =
                    has_nan && std::isnan(value_at(window.member(planes.taps() - 1)));
                to[row * h.output + column] =
                    spoilt ? NAN : value_at(window.member((planes.taps() - 1) / 2));
                if (done == rows) break;
                const std::uint32_t* upper = way > 0 ? corner : corner - v.stride * pitch;
                change_rows(upper, v.stride, -way);
                change_rows(upper + v.kernel * pitch, v.stride, way);
                corner += way * v.stride * pitch;
            }
        }
    }
};

/// A tile of about twice the window sorts each element 2.25 times.
std::int64_t tile_side(const WindowAxis& axis, std::int64_t least_elements) {
    const std::int64_t outputs = divide_up(std::max(2 * axis.kernel, least_elements), axis.stride);
    return divide_up(axis.output, divide_up(axis.output, outputs));
}

Launch by_selection(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y) {
    return cpu.bind_pieces(
        "median_selection", shape.planes.output_pixels(), 8 * shape.planes.taps(),
        shape.planes.taps(), {x, y},
        [planes = shape.planes, border = shape.border, from = data_of(x), to = data_of(y)](
            std::int64_t first, std::int64_t end, float* scratch) {
            auto* keys = reinterpret_cast<std::int32_t*>(scratch);
            for (std::int64_t i = first; i < end; ++i) {
                const std::int64_t row = i / planes.x.output;
                const PaddedPlane input{
                    planes, border, from + row / planes.y.output * planes.y.input * planes.x.input};
                std::int32_t* next = keys;
                bool has_nan = false;
                input.for_each_tap(row % planes.y.output, i % planes.x.output, [&](float value) {
                    has_nan |= std::isnan(value);
                    *next++ = key_of(value);
                });
                std::int32_t* middle = keys + (planes.taps() - 1) / 2;
                std::nth_element(keys, middle, next);
                to[i] = has_nan ? NAN : value_of_key(*middle);
            }
        });
}

}  // namespace

Launch large_median(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y) {
    const Planes& planes = shape.planes;
    const std::int64_t height = tile_side(planes.y, 48);
    const RankedMedian ranked{planes,     shape.border, data_of(x),
                              data_of(y), height,       tile_side(planes.x, 48 * 48 / height)};
    const auto real = [](std::int64_t count) { return static_cast<double>(count); };
    const std::int64_t entering =
        height > 1 ? planes.y.stride * planes.x.kernel : planes.x.stride * planes.y.kernel;
    const double cycles =
        cycles_to_rank_an_element * real(ranked.elements() + 256) / real(height * ranked.width) +
        cycles_to_move_a_rank * real(2 * entering);
    const auto slides = [](const WindowAxis& axis) {
        return axis.dilation == 1 && axis.stride <= axis.kernel;
    };
    if (!slides(planes.y) || !slides(planes.x) || ranked.elements() > INT32_MAX / 8 ||
        cycles > cycles_to_select_a_tap * real(planes.taps()))
        return by_selection(cpu, shape, x, y);
    return cpu.bind("median_ranks", planes.count * ranked.down() * ranked.across(),
                    5 * ranked.elements(), {x, y}, ranked);
}

}  // namespace espalier
