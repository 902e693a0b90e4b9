#include "engine/tensor/rank_tiles.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"

namespace espalier {
namespace {

constexpr double cycles_to_rank_an_element = 26;
constexpr double cycles_a_table_word = 1;
constexpr double cycles_a_bucket_walked = 3;
constexpr double cycles_an_output = 40;

/// Sides that cut the outputs evenly, each about a quarter longer than the last.
std::vector<std::int64_t> tile_sides(const WindowAxis& axis) {
    const std::int64_t outputs = axis.kernel > axis.stride ? axis.output : 1;
    std::vector<std::int64_t> sides;
    for (std::int64_t side = 1; side < outputs; side += side / 4 + 1)
        sides.push_back(divide_up(outputs, divide_up(outputs, side)));
    sides.push_back(outputs);
    return sides;
}

}  // namespace

std::vector<RankTile> rank_tiles(const Planes& planes, std::int64_t lanes, int digit_bits) {
    const auto& [count, y, x] = planes;
    if (y.dilation > 1 || x.dilation > 1) return {};
    constexpr std::int64_t most = std::numeric_limits<std::int16_t>::max();
    const std::int64_t entering = y.stride * x.kernel;
    std::vector<RankTile> tiles;
    for (const std::int64_t height : tile_sides(y)) {
        for (const std::int64_t width : tile_sides(x)) {
            RankTile tile{height, width, (height - 1) * y.stride + y.kernel,
                          (width - 1) * x.stride + x.kernel};
            if (std::max(tile.rows, tile.columns) > most) continue;
            const std::int64_t buckets = round_up(divide_up(tile.elements(), 64), 8);
            if (buckets > most || (height > 1 && entering > most)) continue;
            tile.words = buckets * (height + width + 1);
            tile.count = count * divide_up(y.output, height) * divide_up(x.output, width);

            // A column's first median is half the buckets from its pivot. After that it moves by
            // about half of what enters the window.
            const double entered = real(height - 1) * real(entering);
            const double walk = real(buckets) / 2 * (1 + entered / real(planes.taps()));
            const double a_column = walk * cycles_a_bucket_walked +
                                    real(height) * cycles_an_output + 2 * entered / real(lanes);
            tile.cycles = real(tile.elements()) * cycles_to_rank_an_element +
                          real(tile.words) * cycles_a_table_word + real(width) * a_column +
                          (3 << digit_bits);
            tiles.push_back(tile);
        }
    }
    return tiles;
}

}  // namespace espalier
