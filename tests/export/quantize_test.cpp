#include "export/quantize.h"

#include <algorithm>
#include <cmath>

#include "export/export.h"
#include "graph/builder.h"
#include "graph/quantization.h"
#include "graph/reference.h"
#include "graph/rewrite.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

Graph calibrated(const Graph& graph, const Tensor& input, const Quantization& settings = {}) {
    std::map<std::string, Histogram> seen;
    for (const std::string& tensor : tensors_to_calibrate(graph)) {
        Graph part = graph;
        part.outputs = {tensor};
        remove_unused(part);
        seen[tensor].add(run_reference(part, {input})[0].values);
    }
    return quantize(graph, seen, settings);
}

TEST(Rounding, GoesToTheEvenLevelAndSaturates) {
    const Tensor x{{1, 6}, {0.25F, 0.75F, -1.25F, 63.4F, 100, -100}};
    EXPECT_THAT(run_reference(Unary{Unary::quantize, 0.5F, -128}, {&x}).values,
                ElementsAre(0, 1, -1, 63.5F, 63.5F, -64));
}

TEST(Histogram, SpansEvenValuesAndClipsARareOutlier) {
    Random random(1);
    Histogram histogram;
    histogram.add(noise({1000}, random, 0.01F).values);
    histogram.add(noise({1000000}, random, 3).values);
    EXPECT_NEAR(histogram.best_scale(false), 3.0 / 127, 1e-4);
    EXPECT_EQ(histogram.best_scale(true), 0x1p-5F);
    // Clipping it at 4 costs 4 in all, and making room for it costs 100.
    histogram.add(std::array{6.0F});
    EXPECT_LT(histogram.best_scale(false) * 127, 3.5);
    EXPECT_EQ(Histogram().best_scale(false), 1);
    EXPECT_THAT(error_of([&] { histogram.add(std::array{NAN}); }), HasSubstr("not finite"));
}

TEST(Quantize, GivesEachFilterItsOwnScaleAndAFilterOfZerosAFiniteOne) {
    GraphBuilder net({1, 2}, 1);
    net.linear("only", 4).constant(0).values = {127, -0.6F, 0, 0, 0, 0, 0.5F, 1e-30F};
    net.constant(1).values = {1, 0.75F, 0, 3};
    const Tensor x{{1, 2}, {127, -64}};
    const Graph graph = calibrated(net.finish(), x);
    EXPECT_THAT(levels_of(graph, graph.nodes[1], 1).value().values,
                ElementsAre(127, -1, 0, 0, 0, 0, 127, 0));
    const std::vector<float> y = run_reference(prepare_export(graph, {}).graph, {x})[0].values;
    EXPECT_THAT(y, ::testing::Pointwise(::testing::FloatNear(2e-3F),
                                        {127.0F * 127 + 64 + 1, 0.75F, 0.0F, 66.5F}));
}

TEST(Quantize, SharesAScaleAcrossReluAndPoolAndLeavesWhatFollowsTheLastLayer) {
    GraphBuilder net({1, 1, 4, 4}, 1);
    net.conv("a", 2, {uniform_window(2, 1)})
        .add("relu", Relu{})
        .add("pool", MaxPool{uniform_window(2, 2, 2)});
    Random random(1);
    const Graph graph =
        calibrated(net.conv("b", 2, {uniform_window(2, 1)}).add("gate", Unary{}).finish(),
                   noise({4, 1, 4, 4}, random));
    std::vector<std::string> names;
    std::ranges::transform(graph.nodes, std::back_inserter(names), &Node::name);
    EXPECT_THAT(names, ElementsAre("input.int8", "a", "a.int8", "relu", "relu.int8", "pool",
                                   "pool.int8", "b", "gate"));
    EXPECT_EQ(graph.nodes[2].op, graph.nodes[4].op);
    EXPECT_EQ(graph.nodes[4].op, graph.nodes[6].op);
}

TEST(Quantize, KeepsZerosAndOutputsAndReadsBackInEveryForm) {
    Random random(1);
    GraphBuilder net({1, 4, 6, 6}, 1);
    net.conv("a", 16, {uniform_window(2, 3, 1, 1)}).add("relu", Relu{});
    net.deconv("b", 8, {uniform_window(2, 2, 2), 1, {0, 0}})
        .deconv("c", 8, {uniform_window(2, 1), 2, {0, 0}});
    Graph graph = net.linear("d", 20).finish();
    zero_at_random(graph.constants.at("d.weight"), 0.9, random);
    const Tensor x = noise({8, 4, 6, 6}, random);
    for (int form = 0; form < 12; ++form) {
        const Quantization settings{.per_channel = form % 2 == 0, .power_of_two = form % 4 > 1};
        const auto encoding = static_cast<Encoding>(form / 4);
        const Graph quantized = calibrated(graph, x, settings);
        const PreparedExport file = prepare_export(quantized, {encoding});
        EXPECT_TRUE(parse_onnx(file.file, "file") == quantized);
        EXPECT_EQ(quantized.scales.size(), 8);
        EXPECT_EQ(quantized.scales.at("b.weight").size(), settings.per_channel ? 8 : 1);
        EXPECT_GT(file.result.dense_bytes,
                  (encoding == Encoding::dense ? 3.5 : 7) * static_cast<double>(file.result.bytes));
        EXPECT_TRUE(close_to(run_reference(quantized, {x})[0], run_reference(graph, {x})[0], 0.03));
        EXPECT_TRUE(std::ranges::equal(
            graph.constants.at("d.weight").values, quantized.constants.at("d.weight").values,
            [](float before, float after) { return before != 0 || after == 0; }));
        int exponent = 0;
        for (const float scale : quantized.scales.at("a.bias"))
            EXPECT_EQ(std::frexp(scale, &exponent) == 0.5F, settings.power_of_two);
    }
}

}  // namespace
}  // namespace espalier
