#include "kernels_cpu/pool/pool.h"

#include <algorithm>

#include "engine/unfolding.h"
#include "kernels_cpu/device/arguments.h"
#include "kernels_cpu/pool/median.h"

namespace espalier {
namespace {

/// The rows of an item fit a first-level cache.
constexpr std::int64_t most_row_floats = 4096;

/// One over the number of each window's taps that count.
Buffer shares_along(Cpu& cpu, const WindowAxis& axis, bool with_padding) {
    const std::int64_t first = with_padding ? -axis.pad_begin : 0;
    const std::int64_t end = axis.input + (with_padding ? axis.pad_end : 0);
    std::vector<float> shares(axis.output);
    for (std::int64_t i = 0; i < axis.output; ++i) {
        const auto taps_before = [&](std::int64_t limit) {
            const std::int64_t room = limit + axis.pad_begin - i * axis.stride;
            return std::clamp<std::int64_t>(divide_up(room, axis.dilation), 0, axis.kernel);
        };
        shares[i] = 1 / static_cast<float>(taps_before(end) - taps_before(first));
    }
    return cpu.upload(shares);
}

}  // namespace

Launch separable_pool(Cpu& cpu, std::string name, PoolKernel kernel, const PoolShape& shape,
                      const Buffer& x, const Buffer& y) {
    const auto& [count, down, across] = shape.planes;
    const std::int64_t lanes = cpu.info().lanes();
    const std::int64_t pitch = round_up(
        across.pad_begin + across.input + across.pad_end + across.stride + 3 * lanes, lanes);
    const std::int64_t most_rows =
        std::clamp<std::int64_t>(most_row_floats / pitch, 1, down.output);
    const std::int64_t pieces = divide_up(down.output, most_rows);
    const std::int64_t rows = divide_up(down.output, pieces);
    const bool padded = shape.kind == PoolKind::padded_average;
    const bool averages = shape.kind != PoolKind::maximum;
    const Buffer row_shares = averages ? shares_along(cpu, down, padded) : Buffer{};
    const Buffer column_shares = averages ? shares_along(cpu, across, padded) : Buffer{};
    const simd::PoolJob job{
        geometry_of(shape.planes), words_of(x),           words_of(y), narrow(rows), narrow(pitch),
        data_of(row_shares),       data_of(column_shares)};
    return cpu.bind_pieces(
        std::move(name), count * divide_up(down.output, rows), rows * across.input * down.kernel,
        rows * pitch, {x, y, row_shares, column_shares},
        [&cpu, kernel, job](std::int64_t first, std::int64_t end, float* scratch) {
            simd::PoolJob current = job;
            current.x = cpu.now(job.x);
            current.y = cpu.now(job.y);
            for (std::int64_t item = first; item < end; ++item) kernel(current, item, scratch);
        });
}

Launch pool_planes(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y) {
    const bool is_median =
        shape.kind == PoolKind::picked_median || shape.kind == PoolKind::spread_median;
    return reading_unfolded(cpu, shape.unfolding, x, [&](const Buffer& planes) {
        return is_median ? median_pool(cpu, shape, planes, y)
                         : separable_pool(
                               cpu, shape.kind == PoolKind::maximum ? "max_pool" : "average_pool",
                               cpu.kernels().pool, shape, planes, y);
    });
}

}  // namespace espalier
