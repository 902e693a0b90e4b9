#include "runtime/session.h"

#include "graph/builder.h"
#include "graph/reference.h"
#include "runtime/timing.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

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
    EXPECT_THAT(kernels_of(session),
                ElementsAre("dense", "median_network", "dense", "sparse", "max_pool",
                            "sparse_block4", "sparse", "row_sums", "dense"));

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

TEST(KernelChoice, NeedsMoreZerosWithFewPixelsOrWideKernels) {
    const StoredWeights quarter{
        {ConvKernel::dense, 400}, {ConvKernel::sparse, 100}, {ConvKernel::sparse_block4, 300}};
    EXPECT_EQ(choose_kernel(quarter, KernelShape::vector, 64), ConvKernel::sparse);
    EXPECT_EQ(choose_kernel(quarter, KernelShape::vector, 1), ConvKernel::dense);
    EXPECT_EQ(choose_kernel(quarter, KernelShape::wide, 64), ConvKernel::dense);
    const StoredWeights sixth{{ConvKernel::dense, 600}, {ConvKernel::sparse, 100}};
    EXPECT_EQ(choose_kernel(sixth, KernelShape::vector, 1), ConvKernel::dense);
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
