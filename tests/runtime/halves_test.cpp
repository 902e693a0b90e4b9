// Models that ask for halves.
#include "graph/reference/halves.h"

#include "graph/builder.h"
#include "runtime/pack/checked_session.h"
#include "tests/support/engines.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

class Halves : public OnEveryEngine {};
RUN_ON_EVERY_ENGINE(Halves);

Graph in_halves(Graph graph) {
    graph.metadata[halves_key] = "1";
    return graph;
}

/// Each kind of layer that takes halves, and a softmax between two that does not.
Graph mixed_network(Random& random) {
    const Window same = uniform_window(2, 3, 1, 1);
    Graph graph = GraphBuilder({2, 3, 13, 17}, 1)
                      .conv("first", 20, {same})
                      .add("relu", Relu{})
                      .conv("second", 20, {same})
                      .conv("blocks", 20, {same})
                      .join("sum", Binary{}, {"blocks", "relu"})
                      .conv("depthwise", 20, {same, 20})
                      .add("most", MaxPool{uniform_window(2, 3, 2, 1)})
                      .deconv("larger", 20, {uniform_window(2, 4, 2, 1), 20, {0, 0}})
                      .add("mean", AveragePool{uniform_window(2, 2, 2)})
                      .conv("point", 9, {uniform_window(2, 1)})
                      .add("softmax", Softmax{1})
                      .conv("last", 5, {uniform_window(2, 1)})
                      .finish();
    zero_at_random(graph.constants.at("blocks.weight"), 0.8, random, 4);
    return graph;
}

TEST_P(Halves, AreCloseToFloatsInLessMemoryAndOnlyOnAGpu) {
    const Graph graph = mixed_network(random);
    const std::vector x{noise(graph.inputs[0].shape, random)};
    Session floats(engine, graph);
    Session halves(engine, in_halves(graph));
    const double error = relative_error(halves.run(x)[0], floats.run(x)[0]);
    if (!engine.info().wide()) {
        EXPECT_EQ(error, 0);
        return;
    }
    EXPECT_GT(error, 1e-5);
    EXPECT_LT(error, 2e-3);
    EXPECT_LT(halves.memory().live_bytes, floats.memory().live_bytes * 6 / 10);
    std::vector<std::string> kernels;
    for (const LayerTime& layer : halves.profile()) kernels.push_back(layer.kernel);
    EXPECT_THAT(kernels, ElementsAre("dense_half", "dense_half", "sparse_block4_half",
                                     "depthwise_half", "max_pool_half", "depthwise_half",
                                     "average_pool_half", "dense_half", "softmax", "dense_half"));
}

TEST_P(Halves, NoSumOverflowsOnItsWayAndNoWeightIsTooLargeOrSmall) {
    Graph graph = GraphBuilder({1, 1, 1, 1}, 1)
                      .conv("spread", 64, {uniform_window(2, 1)}, false)
                      .conv("sum", 3, {uniform_window(2, 1)}, false)
                      .finish();
    graph.constants.at("spread.weight").values.assign(64, 1);
    std::vector<float>& weights = graph.constants.at("sum.weight").values;
    for (std::size_t i = 0; i < weights.size(); ++i)
        weights[i] = std::array{1.0F, 0x1p40F, 0x1p-40F}[i / 64];
    EXPECT_THAT(Session(engine, in_halves(graph)).run({filled({1, 1, 1, 1}, 0x1p15F)})[0].values,
                ElementsAre(0x1p21F, 0x1p61F, 0x1p-19F));
}

TEST_P(Halves, APackKeepsThemAndItsCheckSeesAnActivationOverflow) {
    for (const float gain : {1.0F, 1e7F}) {
        Graph graph = in_halves(mixed_network(random));
        for (float& weight : graph.constants.at("first.weight").values) weight *= gain;
        for (float& weight : graph.constants.at("point.weight").values) weight /= gain;
        CheckedSession checked(
            engine,
            parse_pack(serialize_pack({graph, {make_test_case(graph, {graph.inputs[0].shape})}})));
        const TestCase& test = checked.tests()[0];
        const Discrepancy found = checked.check(test, {checked.session().run(test_inputs(test))});
        EXPECT_EQ(found.limit, engine.info().wide() ? half_tolerance : reference_tolerance);
        EXPECT_EQ(found.passes(), gain == 1 || !engine.info().wide());
    }
}

}  // namespace
}  // namespace espalier
