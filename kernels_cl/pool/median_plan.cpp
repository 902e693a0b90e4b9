#include "kernels_cl/pool/median_plan.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// A network's cost grows a little faster than its window, and so does the time to compile it. Past
/// 9x9 it would beat ranks only with the widest vectors.
constexpr std::int64_t most_network_taps = 81;

/// For all teams together, unless one window alone needs more.
constexpr std::int64_t most_scratch_bytes = 48'000'000;

/// Cycles on one x86 core, from profiles. Only their ratios matter.
constexpr double cycles_to_rank_an_element = 26;
constexpr double cycles_a_table_word = 1;
constexpr double cycles_a_bucket_walked = 3;
constexpr double cycles_a_ranked_output = 40;
constexpr double cycles_to_copy_a_key = 3;
constexpr double cycles_to_add_lanes = 10;
constexpr double bisection_passes = 34;

/// A GPU's compute unit hides one team's waits behind the others.
std::int64_t teams_wanted(const Device& device) {
    return (device.wide() ? 4 : 1) * device.info().compute_units;
}

std::int64_t teams_that_fit(const Device& device, std::int64_t jobs, std::int64_t bytes_each) {
    const std::int64_t room = std::min(most_scratch_bytes, device.info().max_buffer_bytes);
    return std::min({jobs, teams_wanted(device), room / bytes_each});
}

struct CostedPlan {
    MedianPlan plan;
    /// Of the whole pool, given the compute units that its teams can keep busy.
    double cycles = 0;
};

double elapsed(const Device& device, std::int64_t jobs, std::int64_t teams, double cycles_each) {
    return cycles_each *
           static_cast<double>(divide_up(jobs, std::min(teams, device.info().compute_units)));
}

MedianPlan plan_network(const Device& device, const Planes& planes) {
    const WindowAxis& y = planes.y;
    MedianPlan plan{MedianMethod::network};
    // Four rows have something in common only in a tall window, and outgrow a GPU's registers.
    if (y.dilation == 1 && y.kernel > y.stride)
        plan.tile = !device.wide() && y.kernel > 3 * y.stride ? 4 : 2;
    return plan;
}

CostedPlan plan_bisection(const Device& device, const Planes& planes) {
    const std::int64_t keys = planes.taps() + device.lanes();
    const std::int64_t teams = std::max<std::int64_t>(
        1, teams_that_fit(device, planes.output_pixels(), keys * float_bytes));
    const auto taps = static_cast<double>(planes.taps());
    const double each = taps * cycles_to_copy_a_key +
                        bisection_passes * (taps / device.lanes() + cycles_to_add_lanes);
    return {{.teams = teams, .scratch = teams * keys},
            elapsed(device, planes.output_pixels(), teams, each)};
}

std::optional<CostedPlan> plan_tiles(const Device& device, const Planes& planes,
                                     std::int64_t height, std::int64_t width) {
    const auto& [count, y, x] = planes;
    const std::int64_t rows = (height - 1) * y.stride + y.kernel;
    const std::int64_t columns = (width - 1) * x.stride + x.kernel;
    // The kernel has a short for a row, a column, a bucket, and the change in a count.
    constexpr std::int64_t most = std::numeric_limits<std::int16_t>::max();
    if (std::max(rows, columns) > most) return {};
    const std::int64_t elements = rows * columns;
    const std::int64_t buckets = round_up(divide_up(elements, 64), 8);
    if (buckets > most || (height > 1 && y.stride * x.kernel > most)) return {};

    const std::int64_t pitch = divide_up(columns, x.stride) + device.lanes();
    const std::int64_t table_words = buckets * (height + width + 1);
    constexpr std::int64_t word_bytes = 8;
    std::int64_t words = 0;
    const auto place = [&](std::int64_t bytes) {
        return static_cast<cl_int>(std::exchange(words, words + round_up(bytes, 64) / word_bytes));
    };
    place(elements * word_bytes);
    const shared::Tiling tiling{
        .height = static_cast<cl_int>(height),
        .width = static_cast<cl_int>(width),
        .pitch = static_cast<cl_int>(pitch),
        .spare = place(elements * word_bytes),
        .table = place(table_words * word_bytes),
        .buckets = place(rows * x.stride * pitch * 2),
        .pivots = place((width + device.lanes()) * (4 + 2)),
        .counters = place((device.wide() ? shared::WIDE_TEAM : 1) * (4 << digit_bits(device))),
        .size = place(0)};
    const std::int64_t tiles = count * divide_up(y.output, height) * divide_up(x.output, width);
    const std::int64_t teams = teams_that_fit(device, tiles, words * word_bytes);
    if (teams == 0) return {};

    // A column's first median is half the buckets from its pivot. After that it moves by about half
    // of what enters the window.
    const auto entering = static_cast<double>(y.stride * x.kernel);
    const double walk =
        static_cast<double>(buckets) / 2 *
        (1 + static_cast<double>(height - 1) * entering / static_cast<double>(planes.taps()));
    const double a_column = walk * cycles_a_bucket_walked +
                            static_cast<double>(height) * cycles_a_ranked_output +
                            static_cast<double>(height - 1) * 2 * entering / device.lanes();
    const double each = static_cast<double>(elements) * cycles_to_rank_an_element +
                        static_cast<double>(table_words) * cycles_a_table_word +
                        static_cast<double>(width) * a_column + (3 << digit_bits(device));
    return CostedPlan{{.method = MedianMethod::ranks,
                       .teams = teams,
                       .scratch = teams * words * word_bytes / float_bytes,
                       .tiling = tiling},
                      elapsed(device, tiles, teams, each)};
}

/// Sides that cut `outputs` evenly, each about a quarter longer than the last.
std::vector<std::int64_t> tile_sides(std::int64_t outputs) {
    std::vector<std::int64_t> sides;
    for (std::int64_t side = 1; side < outputs; side += side / 4 + 1)
        sides.push_back(divide_up(outputs, divide_up(outputs, side)));
    sides.push_back(outputs);
    return sides;
}

std::optional<CostedPlan> plan_ranks(const Device& device, const Planes& planes) {
    const auto& [count, y, x] = planes;
    if (y.dilation > 1 || x.dilation > 1 || !device.info().has_long) return {};
    std::optional<CostedPlan> best;
    for (const std::int64_t height : tile_sides(y.kernel > y.stride ? y.output : 1)) {
        for (const std::int64_t width : tile_sides(x.kernel > x.stride ? x.output : 1)) {
            const std::optional<CostedPlan> tried = plan_tiles(device, planes, height, width);
            if (tried && (!best || tried->cycles < best->cycles)) best = tried;
        }
    }
    return best;
}

}  // namespace

int digit_bits(const Device& device) {
    // Three passes beat four, but a team needs counters for every member.
    return device.wide() ? 8 : 11;
}

std::optional<MedianPlan> plan_median(const Device& device, const Planes& planes,
                                      MedianMethod method) {
    if (method == MedianMethod::bisection) return plan_bisection(device, planes).plan;
    if (method == MedianMethod::network) {
        if (planes.taps() > most_network_taps) return {};
        return plan_network(device, planes);
    }
    const std::optional<CostedPlan> ranks = plan_ranks(device, planes);
    return ranks ? std::optional(ranks->plan) : std::nullopt;
}

MedianPlan plan_median(const Device& device, const Planes& planes) {
    const CostedPlan bisection = plan_bisection(device, planes);
    // A global pool would fill one lane of a network, and compile it anew for each size of input.
    if (planes.y.input == 1 && planes.x.kernel == planes.x.input && planes.x.output == 1)
        return bisection.plan;
    if (planes.taps() <= most_network_taps) return plan_network(device, planes);
    const std::optional<CostedPlan> ranks = plan_ranks(device, planes);
    return ranks && ranks->cycles < bisection.cycles ? ranks->plan : bisection.plan;
}

}  // namespace espalier
