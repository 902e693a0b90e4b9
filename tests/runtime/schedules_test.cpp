// Every schedule that the tuner can choose, against the reference.
#include "graph/builder.h"
#include "graph/reference/halves.h"
#include "runtime/tuner.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

enum class Numbers { floats, halves, bytes };

/// Its sizes are no multiple of any tile's. In halves and in bytes, only its neighbours' tensors
/// are floats.
Graph layer_between_two(std::int64_t groups, Numbers numbers, Random& random) {
    const auto rounded = [&](GraphBuilder& builder, const char* name, float scale) {
        if (numbers == Numbers::bytes) builder.add(name, ByteGrid{scale, 120}.rounding());
    };
    GraphBuilder builder({2, 3, 9, 11}, 1);
    rounded(builder, "in", 0.01F);
    rounded(builder.conv("before", 19, {uniform_window(2, 1)}, false), "read", 0.013F);
    rounded(builder.conv("layer", 19, {uniform_window(2, 2, 1, 1), groups}, false), "made", 0.031F);
    Graph graph = builder.conv("after", 19, {uniform_window(2, 1)}, false).finish();
    for (auto& [name, weight] : graph.constants) {
        for (float& value : weight.values)
            value = 0x1p-5F * static_cast<float>(random.below(41) - 20);
        if (numbers == Numbers::bytes) graph.scales[name] = {0x1p-5F};
    }
    if (groups == 1) zero_at_random(graph.constants.at("layer.weight"), 0.6, random, 4);
    if (numbers == Numbers::halves) graph.metadata[halves_key] = "1";
    return graph;
}

/// All that the tuner's steps lead to, from each kernel's default.
std::vector<ConvSchedule> within_reach(const DeviceInfo& device, const Tunable& layer) {
    std::vector<ConvSchedule> all;
    for (const ConvKernel kernel : layer.kernels)
        all.push_back(spelled_out(device, layer, {kernel}));
    for (std::size_t i = 0; i < all.size(); ++i) {
        for (const ConvSchedule& next : neighbours_of(device, layer, all[i])) {
            if (std::ranges::find(all, next) == all.end()) all.push_back(next);
        }
    }
    return all;
}

class EverySchedule : public InBothShapes {
protected:
    void expect_all_right(std::int64_t groups, Numbers numbers, double tolerance) {
        const Graph graph = layer_between_two(groups, numbers, random);
        // They take turns, so that what the last schedule left cannot pass for this one's outputs.
        Tensor x = noise(graph.inputs[0].shape, random);
        Tensor other_x = noise(graph.inputs[0].shape, random);
        Tensor expected = run_reference(graph, {x})[0];
        Tensor other_expected = run_reference(graph, {other_x})[0];
        Session session(device, graph);
        std::vector<ConvSchedule> all;
        session.choose_schedules({x}, [&](const Tunable& layer) {
            if (layer.layer == "layer") all = within_reach(device.info(), layer);
            return ConvSchedule{layer.kernels[0]};
        });
        EXPECT_GT(all.size(), 50);
        fmt::print("{} schedules\n", all.size());
        for (const ConvSchedule& schedule : all) {
            const Tile tile = schedule.tile.value_or(Tile{});
            const WorkGroup group = schedule.work_group.value_or(WorkGroup{});
            SCOPED_TRACE(fmt::format("{}, tile {}x{}, work-group {}x{}",
                                     kernel_name(schedule.kernel), tile.rows, tile.vectors,
                                     group.pixels, group.slices));
            std::swap(x, other_x);
            std::swap(expected, other_expected);
            session.choose_schedules({x}, [&](const Tunable& layer) {
                return layer.layer == "layer" ? schedule : ConvSchedule{layer.kernels[0]};
            });
            EXPECT_LE(relative_error(session.run({x})[0], expected), tolerance);
            const std::vector layers = session.profile();
            EXPECT_TRUE(std::ranges::any_of(
                layers, [](const LayerTime& each) { return each.name == "layer" && each.tuned; }));
        }
    }
};
RUN_IN_BOTH_SHAPES(EverySchedule);

TEST_P(EverySchedule, InFloats) {
    expect_all_right(1, Numbers::floats, reference_tolerance);
}

TEST_P(EverySchedule, InHalves) {
    if (!device.wide()) GTEST_SKIP() << "only the wide shape has halves";
    expect_all_right(1, Numbers::halves, 3e-3);
}

TEST_P(EverySchedule, InBytes) {
    if (!device.wide()) GTEST_SKIP() << "only the wide shape has integers";
    expect_all_right(1, Numbers::bytes, 1e-6);
}

TEST_P(EverySchedule, OfADepthwiseLayer) {
    if (!device.wide()) GTEST_SKIP() << "the vector shape has no choice there";
    expect_all_right(19, Numbers::floats, reference_tolerance);
    expect_all_right(19, Numbers::halves, 3e-3);
    expect_all_right(19, Numbers::bytes, 1e-6);
}

}  // namespace
}  // namespace espalier
