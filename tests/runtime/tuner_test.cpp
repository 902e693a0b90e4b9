// The search for a schedule, on launches whose times the test makes up.
#include "runtime/tuner.h"

#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "graph/builder.h"
#include "graph/reference/halves.h"
#include "runtime/integers/random_network.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

class Tuner : public ::testing::Test {
protected:
    enum Fault { none, no_build, no_run, wrong_outputs, no_outputs };

    /// A launch's name is its time: 1, and `slope` more for each doubling away from `best`, which
    /// has the `fault`.
    ConvSchedule search(double slope, Fault fault = none, double seconds = 1e3) {
        const auto bind = [&](const ConvSchedule& schedule) {
            const Fault own = schedule == best ? fault : none;
            if (own == no_build) throw DeviceError("it does not build");
            const Tile tile = schedule.tile.value_or(Tile{16, 10});
            const WorkGroup group = schedule.work_group.value_or(WorkGroup{512, 1});
            const auto away = [](std::int64_t a, std::int64_t b) {
                return std::abs(std::log2(real(a) / real(b)));
            };
            const double ms = 1 + slope * (away(tile.rows, 2) + away(tile.vectors, 3) +
                                           away(group.pixels, 64) + away(group.slices, 4));
            ++bound;
            return Launch{
                std::to_string(ms), [this, own] {
                    if (own == no_run) throw DeviceError("it does not run");
                    if (own != no_outputs)
                        device.write(y, std::vector{1.0F, own == wrong_outputs ? 2.01F : 2});
                }};
        };
        const auto timer = [](std::span<const Launch> launches, int) {
            std::vector<double> ms;
            for (const Launch& launch : launches) ms.push_back(std::stod(launch.name));
            return ms;
        };
        return search_schedules(device, timer,
                                {"layer",
                                 {},
                                 linear_shape({900, 64}, {64, 64}),
                                 {ConvKernel::dense},
                                 Routine::wide,
                                 y,
                                 bind},
                                seconds, reference_tolerance);
    }

    Device& device = test_device(KernelShape::wide);
    Buffer y = device.allocate(2);
    ConvSchedule best{ConvKernel::dense, Tile{2, 3}, WorkGroup{64, 4}};
    int bound = 0;
};

TEST_F(Tuner, ClimbsToTheFastest) {
    EXPECT_EQ(search(1), best);
    EXPECT_LT(bound, 100);
}

TEST_F(Tuner, KeepsTheDefaultUnlessAnotherIsClearlyFaster) {
    EXPECT_EQ(search(0.002, none, 0.2), ConvSchedule{});
}

TEST_F(Tuner, PassesOverOneThatFailsOrIsWrongHoweverFast) {
    for (const Fault fault : {no_build, no_run, wrong_outputs, no_outputs}) {
        const ConvSchedule found = search(1, fault);
        EXPECT_NE(found, best) << fault;
        EXPECT_TRUE(found.tile.has_value()) << fault;
    }
}

TEST_F(Tuner, TriesOnlyTheDefaultsWithNoTime) {
    EXPECT_EQ(search(1, none, 0), ConvSchedule{});
    EXPECT_EQ(bound, 2);
}

TEST_F(Tuner, HasSchedulesToTryWhereTheDefaultWorkGroupIsTooLarge) {
    DeviceInfo small = device.info();
    small.max_work_group = 48;
    const Tunable layer{.shape = linear_shape({900, 64}, {64, 64}), .routine = Routine::wide};
    const ConvSchedule start = spelled_out(small, layer, {});
    EXPECT_EQ(start.work_group, (WorkGroup{32, 1}));
    EXPECT_FALSE(neighbours_of(small, layer, start).empty());
}

TEST_F(Tuner, DropsAWinnerThatIsNotClearlyFasterInTheNetwork) {
    LayerSchedules changes{{"faster", best}, {"level", best}, {"slower", best}};
    keep_clear_gains(
        changes, {{"faster", "", 1}, {"pool", "", 1}, {"level", "", 1}, {"slower", "", 1}},
        {{"faster", "", 0.9}, {"pool", "", 0.5}, {"level", "", 0.98}, {"slower", "", 1.3}});
    EXPECT_EQ(changes, (LayerSchedules{{"faster", best}}));
}

class Schedules : public InBothShapes {
protected:
    /// Each layer gets the end of a random walk through what the tuner may try.
    void expect_right_under_any(const Graph& graph, const Tensor& x, double tolerance) {
        Session session(device, graph);
        session.choose_schedules({x}, [&](const Tunable& layer) {
            ConvSchedule schedule = spelled_out(
                device.info(), layer, {layer.kernels[random.below(std::ssize(layer.kernels))]});
            for (int step = 0; step < 9 && schedule.tile; ++step) {
                const std::vector next = neighbours_of(device.info(), layer, schedule);
                schedule = next.at(random.below(std::ssize(next)));
            }
            return schedule;
        });
        EXPECT_LE(relative_error(session.run({x})[0], run_reference(graph, {x})[0]), tolerance);
        EXPECT_TRUE(std::ranges::any_of(session.profile(), &LayerTime::tuned));
    }
};
RUN_IN_BOTH_SHAPES(Schedules);

/// `--gtest_repeat` walks on to other schedules.
TEST_P(Schedules, ASeededSampleIsRightInFloatsHalvesAndBytes) {
    static int repeats = 0;
    random = Random(repeats++);
    const Window same = uniform_window(2, 3, 1, 1);
    Graph graph = GraphBuilder({2, 5, 9, 11}, 1)
                      .conv("strided", 19, {uniform_window(2, 3, 2, 1)})
                      .conv("depthwise", 19, {same, 19})
                      .conv("same", 18, {same})
                      .conv("point", 7, {uniform_window(2, 1)})
                      .finish();
    zero_at_random(graph.constants.at("same.weight"), 0.5, random, 4);
    const Tensor x = noise(graph.inputs[0].shape, random);
    expect_right_under_any(graph, x, reference_tolerance);
    if (!device.wide()) return;
    graph.metadata[halves_key] = "1";
    expect_right_under_any(graph, x, 3e-3);
    const auto [network, input] = random_int8_network(repeats);
    expect_right_under_any(network, input, 0);
}

}  // namespace
}  // namespace espalier
