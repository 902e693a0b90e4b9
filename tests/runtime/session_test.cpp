#include "runtime/session.h"

#include "base/files.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "runtime/timing.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

class Runtime : public InBothShapes {
protected:
    void expect_reference_outputs(Session& session, const Graph& graph, const Shape& shape) {
        const std::vector inputs{noise(shape, random)};
        const std::vector<Tensor> expected = run_reference(graph, inputs);
        const std::vector<Tensor> outputs = session.run(inputs);
        ASSERT_EQ(outputs.size(), expected.size());
        for (std::size_t i = 0; i < outputs.size(); ++i)
            EXPECT_TRUE(close_to(outputs[i], expected[i])) << graph.outputs[i];
    }

    Graph pruned_network() {
        Graph graph = reference_network();
        randomize_batch_norm(graph, random);
        zero_at_random(graph.constants.at("conv2.weight"), 0.3, random);
        zero_at_random(graph.constants.at("conv3.weight"), 0.9, random);
        zero_at_random(graph.constants.at("conv4.weight"), 0.7, random, 4);
        for (float& value : graph.constants.at("conv5.weight").values) {
            if (random.below(10) > 0) value = random.below(2) == 0 ? -0.0F : 1e-42F;
        }
        return graph;
    }
};
RUN_IN_BOTH_SHAPES(Runtime);

std::vector<std::string> kernels_of(Session& session) {
    std::vector<std::string> kernels;
    for (const LayerTime& layer : session.profile()) kernels.push_back(layer.kernel);
    return kernels;
}

TEST_P(Runtime, MatchesTheReferenceAtChangingSizes) {
    const Graph graph = pruned_network();
    Session session(device, graph);
    for (const Shape& shape : {Shape{3, 1, 28, 28}, Shape{1, 1, 41, 57}, Shape{3, 1, 28, 28}})
        expect_reference_outputs(session, graph, shape);
}

TEST_P(Runtime, FindsZerosAndBlocksFromTheWeightsAndFusesTheRest) {
    const Graph graph = pruned_network();
    Session session(device, graph);
    session.run({noise({3, 1, 28, 28}, random)});
    std::vector<std::string> kernels{"dense",         "median_network", "dense",    "sparse",
                                     "sparse_block4", "sparse",         "row_sums", "dense"};
    if (device.wide()) kernels.insert(kernels.begin() + 4, "max_pool");
    EXPECT_EQ(kernels_of(session), kernels);

    Session dense(device, graph, {.skip_zeros = false});
    expect_reference_outputs(dense, graph, {3, 1, 28, 28});
    EXPECT_THAT(kernels_of(dense), ::testing::Not(::testing::Contains(HasSubstr("sparse"))));
}

TEST_P(Runtime, ReusesMemoryWithoutSpoilingBranchesOrOutputs) {
    Graph graph = GraphBuilder({1, 3, 6, 6}, 1)
                      .batch_norm("norm")
                      .add("a", Relu{})
                      .add("same", Identity{})
                      .add("pool", MaxPool{uniform_window(2, 2, 2)})
                      .add("b", Relu{})
                      .batch_norm("again")
                      .linear("linear", 5)
                      .finish();
    randomize_batch_norm(graph, random);
    graph.nodes.push_back({"late", GlobalAveragePool{}, {"a"}, {"late"}});
    graph.outputs = {"late", "pool", "output"};
    Session session(device, graph);
    expect_reference_outputs(session, graph, {4, 3, 6, 6});
    expect_reference_outputs(session, graph, {4, 3, 6, 6});
}

TEST_P(Runtime, SkipsZerosInTransposedAndThreeDimensionalConvolutions) {
    Graph graph = GraphBuilder({1, 6, 3, 9, 9}, 1)
                      .conv("conv", 8, {uniform_window(3, 3, 1, 1)})
                      .deconv("deconv", 7, {uniform_window(3, 2, 2), 1, {0, 0, 0}})
                      .batch_norm("norm")
                      .add("relu", Relu{})
                      .finish();
    randomize_batch_norm(graph, random);
    zero_at_random(graph.constants.at("conv.weight"), 0.9, random);
    zero_at_random(graph.constants.at("deconv.weight"), 0.9, random);
    Session session(device, graph);
    expect_reference_outputs(session, graph, {2, 6, 3, 9, 9});
    EXPECT_THAT(kernels_of(session), ElementsAre("sparse", "sparse"));
}

TEST_P(Runtime, FusesResidualsAndActivationsButNotWhatAnotherNodeReads) {
    const Conv point{uniform_window(2, 1)};
    Graph graph = GraphBuilder({1, 6, 5, 9}, 1)
                      .conv("early", 6, point)
                      .from("input")
                      .conv("late", 6, {uniform_window(2, 3, 1, 1), 6})
                      .join("sum", Binary{}, {"early", "late"})
                      .add("relu6", Unary{Unary::clip, 0, 0.5F})
                      .conv("gated", 6, point)
                      .add("gate", Unary{Unary::sigmoid})
                      .join("silu", Binary{Binary::mul}, {"gated", "gate"})
                      .conv("sloped", 6, point)
                      .join("residual", Binary{}, {"relu6", "sloped"})
                      .prelu("prelu")
                      .conv("kept", 6, point)
                      .join("twice", Binary{}, {"kept", "kept"})
                      .finish();
    graph.constants.at("prelu.weight") = noise({6, 1, 1}, random);
    Session session(device, graph);
    expect_reference_outputs(session, graph, {3, 6, 5, 9});
    EXPECT_EQ(kernels_of(session).size(), 6);
    EXPECT_THAT(session.profile()[1].fused, ElementsAre("sum", "relu6"));

    graph.outputs.insert(graph.outputs.end(), {"late", "gate", "residual"});
    Session exposed(device, graph);
    expect_reference_outputs(exposed, graph, {3, 6, 5, 9});
}

TEST_P(Runtime, RunsDepthwiseLayersAndPoolsInsideTheirNeighbours) {
    const Conv point{uniform_window(2, 1)};
    Graph graph = GraphBuilder({1, 11, 9, 9}, 1)
                      .conv("spread", 11, {uniform_window(2, 3, 1, 1), 11})
                      .add("relu", Relu{})
                      .conv("mix", 10, point)
                      .conv("halve", 10, {uniform_window(2, 3, 2, 1), 10})
                      .add("relu6", Unary{Unary::clip, 0, 0.1F})
                      .conv("remix", 7, point)
                      .add("pool", MaxPool{uniform_window(2, 2, 2)})
                      .finish();
    zero_at_random(graph.constants.at("mix.weight"), 0.7, random, 4);
    Session session(device, graph);
    for (const Shape& shape : {Shape{3, 11, 9, 10}, Shape{1, 11, 21, 83}, Shape{1, 11, 4, 3}})
        expect_reference_outputs(session, graph, shape);
    EXPECT_EQ(kernels_of(session).size(), device.wide() ? 5 : 2);

    graph.outputs.insert(graph.outputs.end(), {"relu", "remix"});
    Session exposed(device, graph);
    expect_reference_outputs(exposed, graph, {2, 11, 9, 10});
}

TEST_P(Runtime, APyramidGivesTheSameBitsEachTimeRound) {
    const Graph graph = pruned_network();
    Session session(device, graph);
    std::vector<std::vector<Tensor>> inputs;
    std::vector<std::vector<float>> expected;
    for (const std::int64_t side : {30, 34, 26, 40, 28}) {
        inputs.push_back({noise({3, 1, side, side}, random)});
        expected.push_back(session.run(inputs.back())[0].values);
    }
    std::vector<Tensor> outputs;
    for (const std::size_t level : {4, 0, 3, 1, 2, 4}) {
        session.run(inputs[level], outputs);
        EXPECT_EQ(outputs.at(0).values, expected[level]);
    }
}

TEST_P(Runtime, ManySizesNeedFewKernelsAndNoMoreMemory) {
    DeviceInfo info = device.info();
    info.memory_bytes = 1 << 20;
    const ScratchFolder cache;
    Device small(info, cache.path());
    const Graph graph =
        GraphBuilder({1, 3, 9, 9}, 1).conv("conv", 6, {uniform_window(2, 3)}).finish();
    Session session(small, graph);
    for (int i = 0; i < 1000; ++i)
        session.prepare({{1, 3, 9 + random.below(99), 9 + random.below(99)}});
    expect_reference_outputs(session, graph, {1, 3, 12, 14});
    EXPECT_EQ(small.programs_compiled(), 1);
}

TEST_P(Runtime, TuningHoldsForOneLayerSizeAndDevice) {
    Graph graph =
        GraphBuilder({1, 32, 14, 14}, 1).conv("conv", 32, {uniform_window(2, 3, 1, 1)}).finish();
    zero_at_random(graph.constants.at("conv.weight"), 0.95, random);
    Session tuned(device, graph, {.tune = true});
    expect_reference_outputs(tuned, graph, {1, 32, 14, 14});
    Tuning tuning = tuned.tuning();
    ASSERT_EQ(tuning.size(), 1);
    const auto kernel_at = [&](std::int64_t batch) {
        Session session(device, graph, {.tuning = tuning});
        session.run({filled({batch, 32, 14, 14}, 1)});
        return kernels_of(session)[0];
    };
    EXPECT_EQ(kernel_at(1), kernels_of(tuned)[0]);
    tuning[0].kernel = ConvKernel::dense;
    EXPECT_EQ(kernel_at(1), "dense");
    EXPECT_EQ(kernel_at(2), "sparse");
    tuning[0].device = "another";
    EXPECT_EQ(kernel_at(1), "sparse");
}

TEST_P(Runtime, RefusesWhatItCannotRunAndStillWorksAfterwards) {
    const Graph graph = pruned_network();
    Session session(device, graph);
    EXPECT_THAT(error_of([&] { session.prepare({{1, 3, 28, 28}}); }), HasSubstr("layer 'conv1'"));
    expect_reference_outputs(session, graph, {3, 1, 28, 28});

    Session cube(
        device,
        GraphBuilder({1, 1, 3, 3, 3, 3}, 1).add("cube", MaxPool{uniform_window(4, 2)}).finish());
    EXPECT_THAT(error_of([&] {
                    cube.prepare({{1, 1, 3, 3, 3, 3}});
                }),
                AllOf(HasSubstr("layer 'cube'"), HasSubstr("4 axes")));
}

TEST(SmallDevice, RunsALargeWindowDenseAndPruned) {
    DeviceInfo info = choose_device(list_devices());
    info.shape = KernelShape::vector;
    info.local_bytes = 32 << 10;
    Device device(info);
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

/// One program serves every window here, so many can be tried. The devices differ so that the
/// output is cut along each of its axes.
TEST(Bands, MatchTheReferenceOnRandomWindowsHoweverTheyAreCut) {
    Random random(5);
    for (const auto& [units, kilobytes] : {std::pair{1, 256}, std::pair{7, 64}, std::pair{2, 16}}) {
        DeviceInfo info = choose_device(list_devices());
        info.shape = KernelShape::vector;
        info.compute_units = units;
        info.local_bytes = std::min<std::int64_t>(info.local_bytes, kilobytes << 10);
        Device device(info);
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

TEST(KernelChoice, NeedsMoreZerosWithFewPixelsOrWideKernelsAndSaysSo) {
    const auto choice = [](std::int64_t kept, KernelShape shape, std::int64_t samples) {
        return choose_kernel(test_device(shape), linear_shape({samples, 20}, {30, 20}),
                             {{ConvKernel::dense, 600},
                              {ConvKernel::sparse, kept},
                              {ConvKernel::sparse_block4, 500}});
    };
    EXPECT_EQ(choice(150, KernelShape::vector, 1024).kernel, ConvKernel::sparse);
    EXPECT_EQ(choice(100, KernelShape::vector, 2).kernel, ConvKernel::dense);
    EXPECT_EQ(choice(50, KernelShape::vector, 1).kernel, ConvKernel::dense);
    EXPECT_THAT(choice(150, KernelShape::wide, 1024).dense_because, HasSubstr("above 80% zeros"));
}

TEST(Arena, KeepsApartWhatIsLiveTogetherAndStaysNearTheLeastRoom) {
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
        std::vector<Life> lives;
        for (std::int64_t step = 0; step < 30; ++step)
            lives.push_back({1000 + random.below(9000), step,
                             step + 1 + (random.below(4) == 0 ? random.below(9) : 0)});
        const std::int64_t limit = trial % 2 == 0 ? 1 << 30 : 12000;
        const Placement placed = place_lives(lives, 32, limit);
        for (std::size_t i = 0; i < lives.size(); ++i) {
            const Placement::Spot spot = placed.spots[i];
            ASSERT_EQ(spot.offset % 32, 0);
            ASSERT_LE(spot.offset + lives[i].size,
                      std::min(limit, placed.page_sizes.at(spot.page)));
            for (std::size_t j = 0; j < i; ++j) {
                const Placement::Spot other = placed.spots[j];
                ASSERT_TRUE(lives[j].last < lives[i].first || other.page != spot.page ||
                            other.offset + lives[j].size <= spot.offset ||
                            spot.offset + lives[i].size <= other.offset);
            }
        }
        if (placed.page_sizes.size() == 1) {
            ASSERT_LE(placed.page_sizes[0], most_live(lives) * 3 / 2);
        }
    }
    EXPECT_EQ(most_live({{5, 0, 1}, {7, 1, 2}, {6, 2, 3}}), 13);
}

TEST(Percentile, IsTheNearestRank) {
    const std::vector<double> samples{50, 15, 40, 20, 35};
    EXPECT_EQ(percentile(samples, 40), 20);
    EXPECT_EQ(percentile(samples, 50), 35);
    EXPECT_EQ(percentile(samples, 95), 50);
    EXPECT_EQ(percentile({7}, 1), 7);
}

}  // namespace
}  // namespace espalier
