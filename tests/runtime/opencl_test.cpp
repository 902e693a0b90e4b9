// Sessions on OpenCL devices that have little memory, must not compile much, or pose as a GPU.
#include "engine/conv/wide_schedule.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "runtime/session.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

class Programs : public InBothShapes {};
RUN_IN_BOTH_SHAPES(Programs);

/// The programs that one layer needs for a thousand sizes, on a device of that type.
int programs_for_many_sizes(DeviceInfo info, DeviceType type) {
    info.type = type;
    info.compute_units = 1;
    info.memory_bytes = 1 << 20;
    const ScratchFolder cache;
    OpenClEngine small(info, cache.path());
    const Graph graph =
        GraphBuilder({1, 3, 9, 9}, 1).conv("conv", 6, {uniform_window(2, 3)}).finish();
    Session session(small, graph);
    Random random(7);
    for (int i = 0; i < 1000; ++i)
        session.prepare({{1, 3, 9 + random.below(99), 9 + random.below(99)}});
    const std::vector inputs{noise({1, 3, 12, 14}, random)};
    EXPECT_TRUE(close_to(session.run(inputs)[0], run_reference(graph, inputs)[0]));
    return small.programs_compiled();
}

TEST_P(Programs, ManySizesNeedFewKernelsAndNoMoreMemory) {
    EXPECT_EQ(programs_for_many_sizes(device.info(), DeviceType::cpu), 1);
    if (!device.wide()) return;
    // A GPU narrows its tile of 4 pixels until a small picture fills it.
    EXPECT_LE(programs_for_many_sizes(device.info(), DeviceType::gpu), 4);
}

TEST(SmallDevice, RunsALargeWindowDenseAndPruned) {
    DeviceInfo info = choose_device(list_devices());
    info.shape = KernelShape::vector;
    info.local_bytes = 32 << 10;
    OpenClEngine device(info);
    Random random(1);
    Graph graph =
        GraphBuilder({1, 2, 45, 45}, 1).conv("conv", 9, {uniform_window(2, 13, 2)}).finish();
    const std::vector inputs{noise({1, 2, 45, 45}, random)};
    for (const double zeros : {0.0, 0.9}) {
        zero_at_random(graph.constants.at("conv.weight"), zeros, random);
        EXPECT_TRUE(
            close_to(Session(device, graph).run(inputs)[0], run_reference(graph, inputs)[0]));
    }
}

TEST(SmallDevice, PassesOverAStoredTileThatItHasNoRoomFor) {
    DeviceInfo info = choose_device(list_devices());
    info.shape = KernelShape::vector;
    info.local_bytes = 1 << 10;
    OpenClEngine device(info);
    Random random(1);
    const Shape input{1, 2, 5, 5};
    const Graph graph = GraphBuilder(input, 1).conv("conv", 2, {uniform_window(2, 1)}).finish();
    const std::vector inputs{noise(input, random)};
    Session session(device, graph,
                    {.tuning = {{tuning_name(info), "conv", input, {.tile = Tile{16, 10}}}}});
    EXPECT_TRUE(close_to(session.run(inputs)[0], run_reference(graph, inputs)[0]));
    EXPECT_FALSE(session.profile()[0].tuned);
}

/// One program serves every window here, so many can be tried. The devices differ so that the
/// output is cut along each of its axes.
TEST(Bands, MatchTheReferenceOnRandomWindowsHoweverTheyAreCut) {
    Random random(5);
    for (const auto& [units, kilobytes] : {std::pair{1, 256}, std::pair{7, 64}, std::pair{2, 16}}) {
        DeviceInfo info = choose_device(list_devices());
        info.shape = KernelShape::vector;
        info.compute_units = units;
        info.local_bytes = std::min<std::int64_t>(info.local_bytes, kilobytes << 10);
        OpenClEngine device(info);
        for (int trial = 0; trial < 25; ++trial) {
            const auto both = [&](std::int64_t least, std::int64_t choices) {
                return Shape{least + random.below(choices), least + random.below(choices)};
            };
            const Window window{both(1, 4), both(1, 2), both(1, 3), both(0, 5), both(0, 5)};
            const std::int64_t groups = 1 + random.below(2);
            const Shape input{1 + random.below(3), groups * (2 + random.below(9)),
                              13 + random.below(6), 13 + random.below(trial % 5 == 0 ? 150 : 9)};
            GraphBuilder builder(input, 1);
            builder.conv("conv", groups * (5 + random.below(4)), {window, groups});
            if (trial % 2 == 0) builder.add("pool", MaxPool{uniform_window(2, 2, 2)});
            Graph graph = builder.finish();
            zero_at_random(graph.constants.at("conv.weight"), trial % 3 == 0 ? 0 : 0.95, random);
            std::vector inputs{noise(input, random)};
            if (trial % 3 == 0) inputs[0].values[input[3] - 1] = NAN;  // It lies next to padding.
            EXPECT_TRUE(
                close_to(Session(device, graph).run(inputs)[0], run_reference(graph, inputs)[0]))
                << kilobytes << " kB, trial " << trial;
        }
    }
}

TEST(Families, NvidiasNarrowSlicesAreRight) {
    DeviceInfo info = test_device(KernelShape::wide).info();
    info.name = "NVIDIA H100";
    info.type = DeviceType::gpu;
    info.compute_units = 132;
    OpenClEngine nvidia(info);
    Random random(1);
    const Conv op{uniform_window(2, 3, 1, 1)};
    Graph graph = GraphBuilder({1, 512, 5, 7}, 1).conv("layer", 12, op).finish();
    Tensor& weights = graph.constants.at("layer.weight");
    const Tensor x = noise(graph.inputs[0].shape, random);
    for (const auto& [kernel, zeros] :
         {std::pair{ConvKernel::dense, 0.6}, {ConvKernel::sparse_block4, 0.8}}) {
        zero_at_random(weights, zeros, random, 4);
        EXPECT_EQ(plan_tiles(info, conv_shape(op, x.shape, weights.shape), {kernel}).group,
                  (WorkGroup{8, 32}));
        Session session(nvidia, graph);
        EXPECT_TRUE(close_to(session.run({x})[0], run_reference(graph, {x})[0]));
        EXPECT_EQ(session.profile().at(0).kernel, kernel_name(kernel));
    }
}

}  // namespace
}  // namespace espalier
