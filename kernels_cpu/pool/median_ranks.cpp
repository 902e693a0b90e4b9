#include "kernels_cpu/pool/median_ranks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/tensor/rank_tiles.h"
#include "kernels_cpu/device/arguments.h"
#include "kernels_cpu/pool/padded_plane.h"

namespace espalier {
namespace {

constexpr double cycles_to_select_a_tap = 12;
/// For each thread.
constexpr std::int64_t most_table_words = 1 << 20;

/// Where the parts of a `RankJob` lie in scratch memory, in floats. The items come first.
struct RankRoom {
    RankRoom(const RankTile& tile, const WindowAxis& x, std::int64_t lanes)
        : pitch(divide_up(tile.columns, x.stride)) {
        const auto place = [&](std::int64_t bytes) {
            return std::exchange(size, size + round_up(bytes + 4 * lanes, 64) / float_bytes);
        };
        place(8 * tile.elements());
        spare = place(8 * tile.elements());
        table = place(8 * tile.words);
        buckets = place(2 * tile.rows * x.stride * pitch);
        lines = place(12 * (tile.rows + tile.columns));
    }

    std::int64_t pitch;
    std::int64_t spare = 0, table = 0, buckets = 0, lines = 0, size = 0;
};

Launch by_ranks(Cpu& cpu, const PoolShape& shape, const RankTile& tile, const Buffer& x,
                const Buffer& y) {
    const RankRoom room(tile, shape.planes.x, cpu.info().lanes());
    const auto work = [=, &cpu, planes = shape.planes, border = shape.border, from = data_of(x),
                       to = data_of(y)](std::int64_t item, float* scratch) {
        const auto& [count, v, h] = planes;
        const std::int64_t down = divide_up(v.output, tile.height);
        const std::int64_t across = divide_up(h.output, tile.width);
        const std::int64_t plane = item / (down * across);
        Region part{item / across % down * tile.height, item % across * tile.width};
        part.rows = std::min(tile.height, v.output - part.top);
        part.columns = std::min(tile.width, h.output - part.left);
        simd::RankJob job{geometry_of(planes).y,
                          geometry_of(planes).x,
                          narrow((part.rows - 1) * v.stride + v.kernel),
                          narrow((part.columns - 1) * h.stride + h.kernel),
                          cpu.now(to) + (plane * v.output + part.top) * h.output + part.left,
                          narrow(h.output),
                          reinterpret_cast<std::uint64_t*>(scratch),
                          reinterpret_cast<std::uint64_t*>(scratch + room.spare),
                          reinterpret_cast<std::uint64_t*>(scratch + room.table),
                          reinterpret_cast<std::int16_t*>(scratch + room.buckets),
                          narrow(room.pitch),
                          reinterpret_cast<std::int32_t*>(scratch + room.lines)};
        job.y.output = narrow(part.rows);
        job.x.output = narrow(part.columns);
        const PaddedPlane input{planes, border, cpu.now(from) + plane * v.input * h.input};
        bool has_nan = false;
        for (std::int64_t row = 0; row < job.rows; ++row) {
            has_nan |= input.make_keys(
                cpu.kernels(), part.top * v.stride + row, part.left * h.stride, 1, job.columns,
                reinterpret_cast<std::int32_t*>(job.spare) + row * job.columns);
        }
        cpu.kernels().median_by_ranks(job);
        if (has_nan) input.spoil(part, job.to);
    };
    return cpu.bind("median_ranks", tile.count, room.size, {x, y}, work);
}

Launch by_selection(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y) {
    return cpu.bind_pieces(
        "median_selection", shape.planes.output_pixels(), 8 * shape.planes.taps(),
        shape.planes.taps() + cpu.info().lanes(), {x, y},
        [&cpu, planes = shape.planes, border = shape.border, from = data_of(x), to = data_of(y)](
            std::int64_t first, std::int64_t end, float* scratch) {
            const auto& [count, v, h] = planes;
            auto* keys = reinterpret_cast<std::int32_t*>(scratch);
            for (std::int64_t i = first; i < end; ++i) {
                const std::int64_t row = i / h.output;
                const PaddedPlane input{planes, border,
                                        cpu.now(from) + row / v.output * v.input * h.input};
                bool has_nan = false;
                for (std::int64_t tap = 0; tap < v.kernel; ++tap) {
                    has_nan |= input.make_keys(
                        cpu.kernels(), row % v.output * v.stride + tap * v.dilation,
                        i % h.output * h.stride, h.dilation, h.kernel, keys + tap * h.kernel);
                }
                std::int32_t* middle = keys + (planes.taps() - 1) / 2;
                std::nth_element(keys, middle, keys + planes.taps());
                cpu.now(to)[i] = has_nan ? NAN : value_of_key(*middle);
            }
        });
}

}  // namespace

Launch large_median(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y) {
    const Planes& planes = shape.planes;
    const auto elapsed = [&](std::int64_t jobs, double cycles) {
        return cycles * real(divide_up(jobs, cpu.info().compute_units));
    };
    double least = elapsed(planes.output_pixels(), cycles_to_select_a_tap * real(planes.taps()));
    std::optional<RankTile> best;
    for (const RankTile& tile : rank_tiles(planes, cpu.info().lanes(), simd::rank_digit_bits)) {
        if (tile.words > most_table_words || elapsed(tile.count, tile.cycles) >= least) continue;
        least = elapsed(tile.count, tile.cycles);
        best = tile;
    }
    return best ? by_ranks(cpu, shape, *best, x, y) : by_selection(cpu, shape, x, y);
}

}  // namespace espalier
