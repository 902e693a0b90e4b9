#include "runtime/session.h"

#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "runtime/tuner.h"
#include "tests/support/engines.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

class Runtime : public OnEveryEngine {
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
RUN_ON_EVERY_ENGINE(Runtime);

/// Which of its dense routines an engine takes is its own affair.
std::vector<std::string> kernels_of(Session& session) {
    std::vector<std::string> kernels;
    for (const LayerTime& layer : session.profile())
        kernels.push_back(layer.kernel == "dense_winograd" ? "dense" : layer.kernel);
    return kernels;
}

TEST_P(Runtime, MatchesTheReferenceAtChangingSizes) {
    const Graph graph = pruned_network();
    Session session(engine, graph);
    for (const Shape& shape : {Shape{3, 1, 28, 28}, Shape{1, 1, 41, 57}, Shape{3, 1, 28, 28}})
        expect_reference_outputs(session, graph, shape);
}

TEST_P(Runtime, FindsZerosAndBlocksFromTheWeightsAndFusesTheRest) {
    const Graph graph = pruned_network();
    Session session(engine, graph);
    session.run({noise({3, 1, 28, 28}, random)});
    std::vector<std::string> kernels{"dense",         "median_network", "dense",    "sparse",
                                     "sparse_block4", "sparse",         "row_sums", "dense"};
    if (engine.info().wide()) kernels.insert(kernels.begin() + 4, "max_pool");
    EXPECT_EQ(kernels_of(session), kernels);

    Session dense(engine, graph, {.skip_zeros = false});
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
    Session session(engine, graph);
    expect_reference_outputs(session, graph, {4, 3, 6, 6});
    expect_reference_outputs(session, graph, {4, 3, 6, 6});
}

TEST_P(Runtime, LaterRunsHeedTheTensorsThatTheyAreGiven) {
    Graph graph = GraphBuilder({1, 4, 9, 9}, 1)
                      .conv("early", 4, {uniform_window(2, 3, 1, 1)})
                      .add("spent", Unary{Unary::sigmoid})
                      .conv("late", 4, {uniform_window(2, 1)})
                      .join("sum", Binary{}, {"late", "input"})
                      .add("flat", Flatten{})
                      .from("input")
                      .add("same", Identity{})
                      .from("sum")
                      .add("pool", MaxPool{uniform_window(2, 2)})
                      .finish();
    graph.outputs = {"flat", "same", "sum", "output"};
    Session session(engine, graph);
    std::array<std::vector<Tensor>, 2> outputs;
    for (int run = 0; run < 9; ++run) {
        const std::vector inputs{noise({run == 5 ? 2 : 1, 4, 9, 9}, random)};
        const std::vector<Tensor> others = outputs[1 - run % 2];
        const std::vector<Tensor> expected = run_reference(graph, inputs);
        session.run(inputs, outputs[run % 2]);
        for (std::size_t i = 0; i < expected.size(); ++i)
            EXPECT_TRUE(close_to(outputs[run % 2][i], expected[i])) << run << graph.outputs[i];
        EXPECT_EQ(outputs[1 - run % 2], others);
    }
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
    Session session(engine, graph);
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
    Session session(engine, graph);
    expect_reference_outputs(session, graph, {3, 6, 5, 9});
    EXPECT_EQ(kernels_of(session).size(), 6);
    EXPECT_THAT(session.profile()[1].fused, ElementsAre("sum", "relu6"));

    graph.outputs.insert(graph.outputs.end(), {"late", "gate", "residual"});
    Session exposed(engine, graph);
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
    Session session(engine, graph);
    for (const Shape& shape : {Shape{3, 11, 9, 10}, Shape{1, 11, 21, 83}, Shape{1, 11, 4, 3}})
        expect_reference_outputs(session, graph, shape);
    EXPECT_EQ(kernels_of(session).size(), engine.info().wide() ? 5 : 2);

    graph.outputs.insert(graph.outputs.end(), {"relu", "remix"});
    Session exposed(engine, graph);
    expect_reference_outputs(exposed, graph, {2, 11, 9, 10});
}

TEST_P(Runtime, APyramidGivesTheSameBitsEachTimeRound) {
    const Graph graph = pruned_network();
    Session session(engine, graph);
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

TEST_P(Runtime, TuningHoldsForOneLayerSizeAndDevice) {
    Graph graph =
        GraphBuilder({1, 32, 14, 14}, 1).conv("conv", 32, {uniform_window(2, 3, 1, 1)}).finish();
    zero_at_random(graph.constants.at("conv.weight"), 0.95, random);
    Tuning tuning = tune(engine, graph, {{noise({1, 32, 14, 14}, random)}}, 0);
    ASSERT_EQ(tuning.size(), 1);
    Session tuned(engine, graph, {.tuning = tuning});
    expect_reference_outputs(tuned, graph, {1, 32, 14, 14});
    const auto kernel_at = [&](std::int64_t batch) {
        Session session(engine, graph, {.tuning = tuning});
        session.run({filled({batch, 32, 14, 14}, 1)});
        return kernels_of(session)[0];
    };
    EXPECT_EQ(kernel_at(1), kernels_of(tuned)[0]);
    tuning[0].schedule = {ConvKernel::dense};
    EXPECT_EQ(kernel_at(1), "dense");
    EXPECT_EQ(kernel_at(2), "sparse");
    const std::string driver = std::exchange(tuning[0].driver, "another");
    EXPECT_EQ(kernel_at(1), "sparse");
    tuning[0].driver = driver;
    tuning[0].device = "another";
    EXPECT_EQ(kernel_at(1), "sparse");
}

TEST_P(Runtime, FollowsAStoredScheduleAndPassesOverOneThatCannotRun) {
    const Graph graph =
        GraphBuilder({1, 9, 7, 7}, 1).conv("conv", 9, {uniform_window(2, 3, 1, 1)}).finish();
    const auto is_followed = [&](const ConvSchedule& schedule) {
        Session session(engine, graph,
                        {.tuning = {{tuning_name(engine.info()),
                                     "conv",
                                     {1, 9, 7, 7},
                                     schedule,
                                     engine.info().driver}}});
        expect_reference_outputs(session, graph, {1, 9, 7, 7});
        return session.profile()[0].tuned;
    };
    EXPECT_TRUE(is_followed({.tile = Tile{2, 5}}));
    const bool has_work_groups = engine.info().wide() || engine.info().type != DeviceType::cpu;
    EXPECT_EQ(is_followed({.work_group = WorkGroup{8, 4}}), has_work_groups);
    for (const Tile tile : {Tile{0, 1}, Tile{3, 1}, Tile{4, -1}, Tile{4, 1 << 20}})
        EXPECT_FALSE(is_followed({.tile = tile}));
    EXPECT_FALSE(is_followed({.work_group = WorkGroup{64, 64}}));
    EXPECT_FALSE(is_followed({static_cast<ConvKernel>(2)}));
}

TEST_P(Runtime, RefusesWhatItCannotRunAndStillWorksAfterwards) {
    const Graph graph = pruned_network();
    Session session(engine, graph);
    EXPECT_THAT(error_of([&] { session.prepare({{1, 3, 28, 28}}); }), HasSubstr("layer 'conv1'"));
    expect_reference_outputs(session, graph, {3, 1, 28, 28});

    Session cube(
        engine,
        GraphBuilder({1, 1, 3, 3, 3, 3}, 1).add("cube", MaxPool{uniform_window(4, 2)}).finish());
    EXPECT_THAT(error_of([&] {
                    cube.prepare({{1, 1, 3, 3, 3, 3}});
                }),
                AllOf(HasSubstr("layer 'cube'"), HasSubstr("4 axes")));
}

}  // namespace
}  // namespace espalier
