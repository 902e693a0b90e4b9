#include "runtime/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/half.h"
#include "base/stopwatch.h"
#include "engine/conv/wide_schedule.h"
#include "engine/fastest.h"
#include "graph/reference/halves.h"
#include "runtime/timing.h"

namespace espalier {
namespace {

/// The default stays unless another is so many times as fast.
constexpr double clear_gain = 1.03;

/// What a launch makes, as floats. The buffer is spoiled first, so that what it skips shows.
Tensor outputs_of(Engine& engine, const Launch& launch, const Buffer& y) {
    const auto made = [&](auto spoiled, const auto& as_float) {
        engine.write(y, std::vector(y.size(), spoiled));
        launch.enqueue();
        Tensor tensor{{y.size()}, std::vector<float>(y.size())};
        std::ranges::transform(engine.read<decltype(spoiled)>(y), tensor.values.begin(), as_float);
        return tensor;
    };
    if (y.element == Element::float16) return made(float_to_half(NAN), half_to_float);
    if (y.element == Element::int8) return made(std::int8_t{0x55}, std::identity{});
    return made(NAN, std::identity{});
}

class Search {
public:
    Search(Engine& engine, const LaunchTimer& timer, const Tunable& layer, double tolerance)
        : engine_(engine),
          timer_(timer),
          layer_(layer),
          tolerance_(layer.y.element == Element::int8 ? 0 : tolerance),
          usual_(layer.bind({layer.kernels[0]})),
          expected_(outputs_of(engine, usual_, layer.y)) {}

    void attempt(const ConvSchedule& wanted) {
        const ConvSchedule schedule = spelled_out(engine_.info(), layer_, wanted);
        if (std::ranges::count(trials_, schedule, &Trial::schedule) > 0) return;
        Trial& trial = trials_.emplace_back(Trial{schedule});
        try {
            const Launch launch = layer_.bind(schedule);
            if (relative_error(outputs_of(engine_, launch, layer_.y), expected_) <= tolerance_)
                trial.ms = timer_({&launch, 1}, 5)[0];
        } catch (const Error&) {
            engine_.wait();
        }
    }

    /// Tries one more neighbour of the best so far, or of one that is nearly as good.
    bool step() {
        constexpr double nearly = 1.1;
        std::ranges::stable_sort(trials_, {}, &Trial::ms);
        for (const Trial& trial : trials_) {
            if (std::isinf(trial.ms) || trial.ms > nearly * trials_[0].ms) break;
            for (const ConvSchedule& next : neighbours_of(engine_.info(), layer_, trial.schedule)) {
                const std::size_t before = trials_.size();
                attempt(next);
                if (trials_.size() > before) return true;
            }
        }
        return false;
    }

    /// The least of many noisy times flatters, so the best few meet the default afresh, in turns.
    ConvSchedule winner() {
        constexpr std::size_t finalists = 3;
        std::ranges::stable_sort(trials_, {}, &Trial::ms);
        std::vector<ConvSchedule> schedules{{layer_.kernels[0]}};
        std::vector<Launch> launches{usual_};
        const ConvSchedule usual = spelled_out(engine_.info(), layer_, schedules[0]);
        for (const Trial& trial : trials_) {
            if (trial.schedule == usual || std::isinf(trial.ms) || launches.size() > finalists)
                break;
            launches.push_back(layer_.bind(schedules.emplace_back(trial.schedule)));
        }
        return schedules[clear_winner(timer_(launches, 9), clear_gain)];
    }

private:
    struct Trial {
        ConvSchedule schedule;
        double ms = INFINITY;
    };

    Engine& engine_;
    const LaunchTimer& timer_;
    const Tunable& layer_;
    double tolerance_;
    Launch usual_;
    Tensor expected_;
    std::vector<Trial> trials_;
};

/// In the wide shape, a tile of more pixels spills registers, and in too narrow a work-group the
/// slices would diverge.
bool is_worth_trying(const DeviceInfo& device, const Tunable& layer, const ConvSchedule& schedule) {
    constexpr std::int64_t most_wide_pixels = 8;
    const Tile tile = schedule.tile.value_or(Tile{});
    if (!can_run(device, schedule) || tile.rows >= 2 * layer.shape.outputs) return false;
    if (!schedule.work_group) return true;
    const auto [pixels, slices] = *schedule.work_group;
    return tile.vectors <= most_wide_pixels && pixels * slices <= device.max_work_group &&
           (layer.routine == Routine::depthwise || pixels >= narrowest_wave(device, layer.shape));
}

/// Layers with the same text here are likely to want the same schedule.
std::string kind_of(const Tunable& layer) {
    const ConvShape& shape = layer.shape;
    return fmt::format("{} {} {} {} {} {}", kernel_name(layer.kernels[0]), shape.groups,
                       shape.inputs, shape.outputs, shape.planes.taps(),
                       shape.planes.output_pixels());
}

}  // namespace

ConvSchedule spelled_out(const DeviceInfo& device, const Tunable& layer, ConvSchedule schedule) {
    if (is_native(device) || (schedule.kernel == ConvKernel::dense && !layer.routine))
        return schedule;
    if (!device.wide() && layer.routine != Routine::wide)
        return {schedule.kernel, tile_for(device, layer.shape, schedule)};
    const WidePlan plan =
        layer.routine == Routine::depthwise
            ? plan_strips(device, layer.shape.planes, layer.shape.groups, schedule)
            : plan_tiles(device, layer.shape, schedule);
    return {schedule.kernel, plan.tile, cut_down(plan.group, device.max_work_group)};
}

std::vector<ConvSchedule> neighbours_of(const DeviceInfo& device, const Tunable& layer,
                                        const ConvSchedule& from) {
    if (!from.tile) return {};
    // Doublings of the rows, the vectors, and the work-group's pixels and slices. Those that keep
    // the programs come first. The pairs keep the work-items or the work-group as many as they are.
    constexpr std::array<std::array<int, 4>, 16> moves{{{0, 0, 0, 1},
                                                        {0, 0, 0, -1},
                                                        {0, 0, 1, 0},
                                                        {0, 0, -1, 0},
                                                        {0, 0, 1, -1},
                                                        {0, 0, -1, 1},
                                                        {-1, 0, 0, 0},
                                                        {0, -1, 0, 0},
                                                        {1, 0, 0, 0},
                                                        {0, 1, 0, 0},
                                                        {1, -1, 0, 0},
                                                        {-1, 1, 0, 0},
                                                        {0, 1, -1, 1},
                                                        {0, -1, 1, -1},
                                                        {1, 0, 0, 1},
                                                        {0, 1, 0, 1}}};
    const auto moved = [](std::int64_t value, int by) { return by < 0 ? value / 2 : value << by; };
    std::vector<ConvSchedule> all;
    for (const auto& [rows, vectors, pixels, slices] : moves) {
        ConvSchedule next{from.kernel,
                          Tile{moved(from.tile->rows, rows), moved(from.tile->vectors, vectors)}};
        if (const auto& group = from.work_group)
            next.work_group = {moved(group->pixels, pixels), moved(group->slices, slices)};
        all.push_back(next);
    }
    for (const int by : {-1, 1}) {
        all.push_back(
            {from.kernel, Tile{from.tile->rows, from.tile->vectors + by}, from.work_group});
    }
    std::erase_if(all, [&](const ConvSchedule& next) {
        return next == from || !is_worth_trying(device, layer, next);
    });
    return all;
}

ConvSchedule search_schedules(Engine& engine, const LaunchTimer& timer, const Tunable& layer,
                              double seconds, double tolerance,
                              const std::optional<ConvSchedule>& hint) {
    const Stopwatch spent;
    Search search(engine, timer, layer, tolerance);
    for (const ConvKernel kernel : layer.kernels) search.attempt({kernel});
    if (hint && std::ranges::count(layer.kernels, hint->kernel) > 0) search.attempt(*hint);
    while (spent.seconds() < seconds && search.step()) {
    }
    return search.winner();
}

void keep_clear_gains(LayerSchedules& changes, const std::vector<LayerTime>& usual,
                      const std::vector<LayerTime>& changed) {
    for (std::size_t i = 0; i < usual.size(); ++i) {
        if (changed.at(i).ms * clear_gain >= usual[i].ms) changes.erase(usual[i].name);
    }
}

Tuning tune(Engine& engine, const Graph& graph, const std::vector<std::vector<Tensor>>& inputs,
            double seconds, bool skip_zeros, const Notify& notify) {
    const Stopwatch spent;
    Session session(engine, graph, {skip_zeros});
    const LaunchTimer timer = std::bind_front(least_ms, std::ref(engine));
    const double tolerance = session.runs_in_halves() ? half_tolerance : reference_tolerance;
    for (std::int64_t sizes_left = std::ssize(inputs); const std::vector<Tensor>& input : inputs) {
        const double end = spent.seconds() + (seconds - spent.seconds()) / real(sizes_left--);
        session.run(input);
        std::map<std::string, double> layer_ms;
        double ms_left = 0;
        for (const LayerTime& layer : session.profile()) {
            if (layer.zeros) ms_left += layer_ms[layer.name] = layer.ms + 1e-6;
        }
        std::map<std::string, ConvSchedule> winners;
        LayerSchedules changes;
        session.choose_schedules(input, [&](const Tunable& layer) {
            notify(fmt::format("tuning at {}: {}", format_shape(input[0].shape), layer.layer));
            const double share = layer_ms[layer.layer] / ms_left;
            ms_left -= layer_ms[layer.layer];
            const auto like = winners.find(kind_of(layer));
            const ConvSchedule best = search_schedules(
                engine, timer, layer, share * (end - spent.seconds()), tolerance,
                like == winners.end() ? std::nullopt : std::optional(like->second));
            if (best != ConvSchedule{layer.kernels[0]}) changes[layer.layer] = best;
            return winners[kind_of(layer)] = best;
        });
        if (changes.empty()) continue;

        // By itself a layer finds everything in the caches, and its least time may be luck.
        Session usual(engine, graph, {skip_zeros});
        usual.run(input);
        session.run(input);
        const std::vector times = median_layer_times({&usual, &session});
        keep_clear_gains(changes, times[0], times[1]);
        session.choose_schedules(input, [&](const Tunable& layer) {
            const auto found = changes.find(layer.layer);
            return found == changes.end() ? ConvSchedule{layer.kernels[0]} : found->second;
        });
    }
    return session.tuning();
}

}  // namespace espalier
