// Every tile and every work-group that the tuner can choose, against the reference. Each pair of
// them is a compile, so one run gives each tile one work-group. `--gtest_repeat=66` has all pairs.
#include "graph/builder.h"
#include "graph/reference/halves.h"
#include "runtime/session.h"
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

class EverySchedule : public InBothShapes {
protected:
    /// They go to well past what `can_run` allows.
    std::vector<ConvSchedule> tiles(bool depthwise) const {
        std::vector<ConvSchedule> all;
        for (const std::int64_t block : {0, 1, 4}) {
            for (std::int64_t i = 0; i < 4096; ++i) {
                const ConvSchedule schedule{sparse_kernel(block), Tile{i / 64, i % 64}};
                if (can_run(device.info(), schedule) && (!depthwise || (block == 0 && i / 64 == 1)))
                    all.push_back(schedule);
            }
        }
        return all;
    }

    std::vector<std::optional<WorkGroup>> work_groups() const {
        if (!device.wide()) return {std::nullopt};
        std::vector<std::optional<WorkGroup>> all;
        for (int i = 0; i < 256; ++i) {
            const WorkGroup group{1 << i / 16, 1 << i % 16};
            if (can_run(device.info(), {.work_group = group})) all.emplace_back(group);
        }
        return all;
    }

    void expect_all_right(std::int64_t groups, Numbers numbers, double tolerance) {
        static std::map<std::tuple<KernelShape, std::int64_t, Numbers>, std::size_t> repeats;
        const std::size_t turn = repeats[{GetParam(), groups, numbers}]++;
        const Graph graph = layer_between_two(groups, numbers, random);
        const Tensor x = noise(graph.inputs[0].shape, random);
        const Tensor expected = run_reference(graph, {x})[0];
        const std::vector with_tiles = tiles(groups > 1);
        const std::vector shares = work_groups();
        Session session(device, graph);
        for (std::size_t i = 0; i < std::max(with_tiles.size(), shares.size()); ++i) {
            ConvSchedule schedule = with_tiles[i % with_tiles.size()];
            // 7 has no factor in common with the work-groups' number.
            schedule.work_group = shares[(7 * i + turn) % shares.size()];
            const WorkGroup group = schedule.work_group.value_or(WorkGroup{});
            SCOPED_TRACE(fmt::format("{}, tile {}x{}, work-group {}x{}",
                                     kernel_name(schedule.kernel), schedule.tile->rows,
                                     schedule.tile->vectors, group.pixels, group.slices));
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
}

}  // namespace
}  // namespace espalier
