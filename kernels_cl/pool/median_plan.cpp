#include "kernels_cl/pool/median_plan.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "engine/tensor/rank_tiles.h"

namespace espalier {
namespace {

/// A network's cost grows a little faster than its window, and so does the time to compile it. Past
/// 9x9 it would beat ranks only with the widest vectors.
constexpr std::int64_t most_network_taps = 81;

/// For all teams together, unless one window alone needs more.
constexpr std::int64_t most_scratch_bytes = 48'000'000;

/// Cycles on one x86 core, from profiles. Only their ratios matter.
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
                                     const RankTile& tile) {
    const WindowAxis& x = planes.x;
    const std::int64_t pitch = divide_up(tile.columns, x.stride) + device.lanes();
    constexpr std::int64_t word_bytes = 8;
    std::int64_t words = 0;
    const auto place = [&](std::int64_t bytes) {
        return static_cast<cl_int>(std::exchange(words, words + round_up(bytes, 64) / word_bytes));
    };
    place(tile.elements() * word_bytes);
    const shared::Tiling tiling{
        .height = static_cast<cl_int>(tile.height),
        .width = static_cast<cl_int>(tile.width),
        .pitch = static_cast<cl_int>(pitch),
        .spare = place(tile.elements() * word_bytes),
        .table = place(tile.words * word_bytes),
        .buckets = place(tile.rows * x.stride * pitch * 2),
        .pivots = place((tile.width + device.lanes()) * (4 + 2)),
        .counters = place((device.wide() ? shared::WIDE_TEAM : 1) * (4 << digit_bits(device))),
        .size = place(0)};
    const std::int64_t teams = teams_that_fit(device, tile.count, words * word_bytes);
    if (teams == 0) return {};
    return CostedPlan{{.method = MedianMethod::ranks,
                       .teams = teams,
                       .scratch = teams * words * word_bytes / float_bytes,
                       .tiling = tiling},
                      elapsed(device, tile.count, teams, tile.cycles)};
}

std::optional<CostedPlan> plan_ranks(const Device& device, const Planes& planes) {
    if (!device.info().has_long) return {};
    std::optional<CostedPlan> best;
    for (const RankTile& tile : rank_tiles(planes, device.lanes(), digit_bits(device))) {
        const std::optional<CostedPlan> tried = plan_tiles(device, planes, tile);
        if (tried && (!best || tried->cycles < best->cycles)) best = tried;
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
