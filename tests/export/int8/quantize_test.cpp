#include "export/int8/quantize.h"

#include <algorithm>
#include <cmath>

#include "export/export.h"
#include "export/int8/balance.h"
#include "export/int8/observations.h"
#include "export/int8/round_weights.h"
#include "export/int8/ties.h"
#include "graph/builder.h"
#include "graph/quantization.h"
#include "graph/reference/reference.h"
#include "graph/rewrite.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

Tensor activation(Graph graph, const std::string& tensor, const Tensor& input) {
    graph.outputs = {tensor};
    remove_unused(graph);
    return run_reference(graph, {input})[0];
}

Graph calibrated(const Graph& graph, const Tensor& input, const Quantization& settings = {}) {
    Observations seen(graph, input.shape[0]);
    std::vector<Tensor> batches;
    for (const std::string& tensor : seen.tensors())
        batches.push_back(activation(graph, tensor, input));
    seen.add(batches, input.shape[0], input.shape[0]);
    return quantize(graph, seen, settings);
}

double error_of_int8(const Graph& graph, const Tensor& x) {
    return relative_error(run_reference(calibrated(graph, x), {x})[0],
                          run_reference(graph, {x})[0]);
}

void expect_balancing_to_help(const Graph& graph, const Tensor& x) {
    Reaches reaches;
    for (const std::string& tensor : tensors_to_balance(graph, {x.shape}))
        widen_reaches(reaches[tensor], activation(graph, tensor, x));
    const Graph even = balanced(graph, reaches);
    EXPECT_TRUE(close_to(run_reference(even, {x})[0], run_reference(graph, {x})[0]));
    EXPECT_LT(error_of_int8(even, x), error_of_int8(graph, x) / 2);
}

std::vector<std::string> layer_names(const Graph& graph) {
    std::vector<std::string> names;
    std::ranges::transform(graph.nodes, std::back_inserter(names), &Node::name);
    return names;
}

TEST(Balancing, KeepsTheOutputsAndSavesTheNarrowChannels) {
    Random random(1);
    const Tensor x = noise({8, 4, 12, 12}, random);
    Graph graph = GraphBuilder(x.shape, 1)
                      .conv("widen", 6, {uniform_window(2, 1)}, false)
                      .add("relu", Relu{})
                      .conv("filter", 6, {uniform_window(2, 3), 6})
                      .add("relu6", Unary{Unary::clip, 0, 6})
                      .conv("mix", 4, {uniform_window(2, 1), 2})
                      .finish();
    for (float& weight : std::span(graph.constants.at("widen.weight").values).first(4))
        weight *= 30;
    for (float& weight : std::span(graph.constants.at("filter.weight").values).first(9))
        weight /= 30;
    ASSERT_THAT(tensors_to_balance(graph, {x.shape}), ElementsAre("relu", "relu6"));
    expect_balancing_to_help(graph, x);
}

TEST(Balancing, ReachesThroughAMaxPoolInLargeMapsOnly) {
    Random random(1);
    const auto network = [](const Shape& input) {
        return GraphBuilder(input, 1)
            .conv("stem", 6, {uniform_window(2, 1)}, false)
            .add("relu", Relu{})
            .add("pool", MaxPool{uniform_window(2, 2)})
            .conv("mix", 4, {uniform_window(2, 1)})
            .finish();
    };
    const Tensor x = noise({2, 4, 24, 24}, random);
    Graph graph = network(x.shape);
    for (float& weight : std::span(graph.constants.at("stem.weight").values).first(4)) weight *= 30;
    for (std::size_t filter = 0; filter < 4; ++filter)
        graph.constants.at("mix.weight").values[6 * filter] /= 30;
    ASSERT_THAT(tensors_to_balance(graph, {x.shape}), ElementsAre("pool"));
    expect_balancing_to_help(graph, x);
    const Shape small{2, 4, 8, 8};
    EXPECT_TRUE(tensors_to_balance(network(small), {small}).empty());
}

Graph residual_block(const Shape& input) {
    return GraphBuilder(input, 1)
        .conv("branch", 4, {uniform_window(2, 1)})
        .join("sum", Binary{}, {"input", "branch"})
        .add("relu", Relu{})
        .conv("last", 4, {uniform_window(2, 1)})
        .finish();
}

TEST(Quantizing, SpendsNoLevelsOnWhatTheReluAfterASumCutsOff) {
    Random random(1);
    const Tensor x = noise({4, 4, 8, 8}, random);
    Graph graph = residual_block(x.shape);
    // Either way the first channel is always cut off, so the outputs are the same.
    float& bias = graph.constants.at("branch.bias").values[0];
    bias = -5;
    const double usual = error_of_int8(graph, x);
    bias = -200;
    EXPECT_LT(usual, 0.02);
    EXPECT_NEAR(error_of_int8(graph, x), usual, usual / 10);
}

TEST(Quantizing, AnOutputThatIsAlsoReadKeepsItsRelu) {
    Random random(1);
    const Tensor x = noise({4, 4, 6, 6}, random);
    Graph graph = residual_block(x.shape);
    graph.outputs.emplace_back("relu");
    EXPECT_TRUE(
        close_to(run_reference(calibrated(graph, x), {x})[1], run_reference(graph, {x})[1], 0.02));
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
    EXPECT_NEAR(histogram.best_grid({}).scale, 6.0 / 255, 2e-4);
    EXPECT_EQ(histogram.best_grid({.symmetric = true, .power_of_two = true}), (ByteGrid{0x1p-5F}));
    // Clipping it at 4 costs 4, counted twice, and making room for it costs 50.
    histogram.add(std::array{6.0F});
    EXPECT_LT(histogram.best_grid({}).bounds().high, 3.5);
    EXPECT_EQ(Histogram().best_grid({}).scale, 1);
}

TEST(Histogram, PutsZeroWhereTheValuesLeaveIt) {
    for (const auto& [low, high, zero_point] :
         {std::tuple{0.0F, 5.1F, 0}, {-1.0F, 4.1F, 50}, {-5.1F, 0.0F, 255}, {2.0F, 5.1F, 0}}) {
        Random random(1);
        std::vector<float> values(100000);
        for (float& value : values) value = random.uniform(low, high);
        Histogram histogram;
        histogram.add(values);
        EXPECT_EQ(histogram.best_grid({}).zero_point, zero_point);
        EXPECT_NEAR(histogram.best_grid({}).scale, 0.02, 1e-4);
        EXPECT_TRUE(histogram.best_grid({.symmetric = true}).is_symmetric());
    }
}

TEST(Quantize, RefusesValuesThatAreNotFinite) {
    GraphBuilder net({1, 2}, 1);
    const Graph graph = net.linear("only", 4).finish();
    EXPECT_THAT(error_of([&] { calibrated(graph, {{1, 2}, {1, NAN}}); }), HasSubstr("not finite"));
}

/// The mean and the root mean square of the change that `weight` makes to a one-layer graph.
std::pair<double, double> change_from(const Graph& graph, const Tensor& weight, const Tensor& x,
                                      std::int64_t channel) {
    Graph changed = graph;
    changed.constants.at(weight_name(graph.nodes[0])) = weight;
    const Tensor before = run_reference(graph, {x})[0];
    const Tensor after = run_reference(changed, {x})[0];
    const auto count = static_cast<double>(before.values.size());
    const std::int64_t plane = element_count(before.shape) / before.shape[0] / before.shape[1];
    double sum = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < std::ssize(before.values); ++i) {
        const double change = before.values[i] - after.values[i];
        sum += i / plane % before.shape[1] == channel ? change : 0;
        squares += change * change;
    }
    return {sum * static_cast<double>(before.shape[1]) / count, std::sqrt(squares / count)};
}

TEST(RoundWeights, FeedbackBeatsNearestKeepsZerosAndKnowsItsMeanError) {
    for (int kind = 0; kind < 8; ++kind) {
        Random random(kind);
        GraphBuilder net(kind % 4 == 3 ? Shape{1, 200} : Shape{1, 20, 5, 4}, kind);
        if (kind % 4 == 0) net.conv("a", 6, {uniform_window(2, 3, 2, 1)});
        if (kind % 4 == 1) net.conv("a", 6, {uniform_window(2, 2, 1, 0, 2), 2});
        if (kind % 4 == 2) net.deconv("a", 6, {uniform_window(2, 3, 2, 1), 2, {1, 0}});
        if (kind % 4 == 3) net.linear("a", 6);
        Graph graph = net.finish();
        Tensor& exact = graph.constants.at("a.weight");
        if (kind >= 4) zero_at_random(exact, 0.5, random);
        // All the values of a sample rise and fall together, about a mean that is not 0.
        Shape shape = graph.inputs[0].shape;
        shape[0] = kind % 4 == 3 ? 600 : 40;
        Tensor x = noise(shape, random, 0.05F);
        const std::size_t size = x.values.size() / shape[0];
        for (std::size_t i = 0; i < x.values.size(); ++i)
            x.values[i] += static_cast<float>(i / size % 5);
        PatchMoments inputs(graph.nodes[0], exact.shape);
        inputs.add(x, shape[0], 1000);

        const std::vector scales{std::ranges::max(exact.values) / 20};
        Tensor nearest = exact;
        Tensor fed_back = exact;
        round_to_nearest(nearest, scales);
        round_with_feedback(fed_back, scales, 21, inputs);
        EXPECT_LT(change_from(graph, fed_back, x, 0).second,
                  0.6 * change_from(graph, nearest, x, 0).second)
            << kind;
        EXPECT_NEAR(mean_output_error(exact, nearest, inputs)[5],
                    change_from(graph, nearest, x, 5).first, 1e-5)
            << kind;
        EXPECT_TRUE(std::ranges::equal(exact.values, fed_back.values, [&](float was, float is) {
            return std::abs(is) <= (was == 0 ? 0 : 21 * scales[0]);
        }));
    }
}

TEST(Ties, NoWholeSumIsRescaledToNearAHalf) {
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
        const float input = random.uniform(0.01F, 0.1F);
        const float output = random.uniform(0.01F, 0.1F);
        const float least = std::exp2(random.uniform(-10, 3)) * output / input;
        const float scale = tie_free_weight_scale(least, input, output);
        ASSERT_TRUE(scale >= least && scale < 1.02 * least) << scale << " for " << least;
        const double factor = static_cast<double>(scale) * input / output;
        double nearest = 1;
        for (int sum = 0; sum * factor < 255; ++sum)
            nearest = std::min(nearest, std::abs(sum * factor - std::floor(sum * factor) - 0.5));
        ASSERT_GT(nearest, 4e-4);
    }
}

TEST(WithoutQuantization, EachRangeStillClipsWithOneClampWhereItCan) {
    GraphBuilder net({1, 1, 1, 4}, 1);
    net.add("wide", ByteGrid{0.25F, 8}.rounding()).add("relu", Relu{});
    net.add("narrow", ByteGrid{0x1p-6F, 0}.rounding()).add("pool", MaxPool{uniform_window(2, 1)});
    const Graph graph =
        net.add("again", ByteGrid{0x1p-6F, 0}.rounding()).add("end", Identity{}).finish();
    const Graph floats = without_quantization(graph);
    EXPECT_THAT(run_reference(floats, {{{1, 1, 1, 4}, {-9, -1, 1.01F, 9}}})[0].values,
                ElementsAre(0, 0, 1.01F, 255.0F / 64));
    EXPECT_THAT(layer_names(floats), ElementsAre("input.clip", "relu", "pool", "end"));
}

TEST(Quantize, GivesEachFilterItsOwnScaleAndAFilterOfZerosAFiniteOne) {
    GraphBuilder net({1, 2}, 1);
    net.linear("only", 4).constant(0).values = {127, -0.6F, 0, 0, 0, 0, 0.5F, 1e-30F};
    net.constant(1).values = {1, 0.75F, 0, 3};
    const Tensor x{{1, 2}, {127, -64}};
    const Graph graph = calibrated(net.finish(), x, {.symmetric = true, .weight_bits = 8});
    EXPECT_THAT(levels_of(graph, graph.nodes[1], 1).value().values,
                ElementsAre(127, -1, 0, 0, 0, 0, 127, 0));
    const std::vector<float> y = run_reference(prepare_export(graph, {}).graph, {x})[0].values;
    // The bias takes back what rounding -0.6 to -1 adds, to the nearest whole number.
    EXPECT_THAT(y, ::testing::Pointwise(::testing::FloatNear(2e-3F),
                                        {127.0F * 127 + 39, 0.75F, 0.0F, 66.5F}));
}

TEST(Quantize, SharesAGridAcrossReluAndPoolAndLeavesWhatFollowsTheLastLayer) {
    GraphBuilder net({1, 1, 4, 4}, 1);
    net.conv("a", 2, {uniform_window(2, 1)})
        .add("relu", Relu{})
        .add("pool", MaxPool{uniform_window(2, 2, 2)});
    Random random(1);
    const Graph floats = net.conv("b", 1, {uniform_window(2, 1)}).add("gate", Unary{}).finish();
    const Tensor x = noise({4, 1, 4, 4}, random);
    const Graph graph = calibrated(floats, x);
    ASSERT_THAT(layer_names(graph), ElementsAre("input.int8", "a", "a.int8", "pool", "pool.int8",
                                                "b", "b.int8", "gate"));
    EXPECT_EQ(grid_of(std::get<Unary>(graph.nodes[2].op)).zero_point, 0);
    EXPECT_EQ(graph.nodes[2].op, graph.nodes[4].op);

    const Graph symmetric = calibrated(floats, x, {.symmetric = true});
    ASSERT_THAT(layer_names(symmetric),
                ElementsAre("input.int8", "a", "a.int8", "relu", "relu.int8", "pool", "pool.int8",
                            "b", "b.int8", "gate"));
    EXPECT_EQ(symmetric.nodes[2].op, symmetric.nodes[4].op);
    EXPECT_EQ(symmetric.nodes[4].op, symmetric.nodes[6].op);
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
