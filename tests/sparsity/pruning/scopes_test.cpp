// The cubic ramp, the wider scopes, layers' own targets and N:M.
#include <algorithm>

#include "graph/builder.h"
#include "sparsity/allocation.h"
#include "tests/sparsity/fixtures.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::Pointwise;

SparsitySettings one_step(double target, Scope scope, Pattern pattern = {}) {
    return {.target = target,
            .scope = scope,
            .pattern = pattern,
            .start_factor = 0.99,
            .include = {"*"}};
}

std::int64_t zeros_in(const Stage& stage, const std::string& layer) {
    return count_zeros(stage.graph.constants.at(layer + ".weight"));
}

TEST(Cubic, TakesTheSameStepsAndSlowsTowardsTheTarget) {
    const SparsitySettings settings{.target = 0.84,
                                    .schedule = Schedule::cubic,
                                    .step_iter = 10,
                                    .start_factor = 0.2,
                                    .step_factor = 0.16};
    // 0.84 - 0.64 (1 - k/4)^3
    EXPECT_THAT(plan_pruning(reference_network(), settings, 100).ramp.factors,
                Pointwise(DoubleNear(1e-12), {0.2, 0.57, 0.76, 0.83, 0.84}));
}

TEST(LayerScope, TakesMoreFromAWeakChannelButLeavesItsLargest) {
    Stage stage(one_layer({{2, 4}, {1, 2, 3, 4, 50, 60, 70, 80}}), one_step(0.5, Scope::layer), 0);
    EXPECT_THAT(stage.run().weights(), ElementsAre(0, 0, 0, 4, 0, 60, 70, 80));
}

TEST(LayerScope, RanksWeightsAsTheBatchNormScalesThem) {
    GraphBuilder net({1, 3}, 1);
    net.linear("only", 2, false).constant(0).values = {1, 2, 3, 10, 20, 30};
    net.batch_norm("norm").constant(0).values = {-2, 1};
    net.constant(3).values = {1, 10000};  // The folded magnitudes are 2, 4, 6 and 0.1, 0.2, 0.3.
    EXPECT_THAT(Stage(net.finish(), one_step(0.33, Scope::layer), 0).run().weights(),
                ElementsAre(1, 2, 3, 0, 0, 30));
}

TEST(LayerScope, PassesOverWhatACapProtects) {
    SparsitySettings settings = one_step(0.25, Scope::layer);
    settings.threshold_maxratio = 0.5;
    Stage stage(one_layer({{2, 4}, {5, 6, 7, 8, 20, 30, 70, 80}}), settings, 0);
    EXPECT_THAT(stage.run().weights(), ElementsAre(5, 6, 7, 8, 0, 0, 70, 80));
    settings.target = 0.375;
    EXPECT_THAT(Stage(one_layer({{2, 4}, {5, 6, 7, 8, 20, 30, 70, 80}}), settings, 0)
                    .run()
                    .outcome()
                    .explanation,
                HasSubstr("raise threshold_maxratio to 0.63"));
}

TEST(GlobalScope, OneThresholdDoesNotEmptyALayer) {
    Random random(1);
    Graph graph;
    append_layer(graph, "faint", noise({4, 100}, random, 1e-6F));
    append_layer(graph, "strong", noise({6, 100}, random));
    Stage stage(graph, one_step(0.5, Scope::global), 0);
    EXPECT_EQ(zeros_in(stage.run(), "faint"), 396);
    EXPECT_EQ(zeros_in(stage, "strong"), 104);
    EXPECT_THAT(stage.outcome().nearly_empty, ElementsAre("faint"));
}

TEST(GlobalScope, DoesNotDependOnScalesThatBatchNormUndoes) {
    Graph graph = reference_network();
    const Masks before = Stage(graph, one_step(0.8, Scope::global), 0).run().masks;
    for (float& scale : graph.constants.at("conv3.batch_norm.weight").values) scale *= 64;
    for (float& weight : graph.constants.at("conv4.weight").values) weight /= 1024;
    EXPECT_TRUE(Stage(graph, one_step(0.8, Scope::global), 0).run().masks == before);
}

TEST(OwnTargets, OverrideTheCommonOneAndTheDefaultChoice) {
    for (const Scope scope : {Scope::layer, Scope::global}) {
        Stage stage(reference_network(),
                    {.target = 0.75,
                     .scope = scope,
                     .layers = {{"conv[123]", 0.5}, {"conv2", 0.875}, {"conv3", 0}}},
                    100);
        EXPECT_TRUE(stage.run().outcome().met);
        EXPECT_EQ(zeros_in(stage, "conv1"), 72);
        EXPECT_EQ(zeros_in(stage, "conv2"), 4032);
        EXPECT_EQ(zeros_in(stage, "conv3"), 0);
        EXPECT_EQ(zeros_in(stage, "conv4") + zeros_in(stage, "conv5"), 41472);
    }
}

TEST(OwnTargets, AloneLeaveTheOtherLayersWhole) {
    Stage stage(reference_network(), {.layers = {{"conv4", 0.5}}}, 100);
    EXPECT_EQ(zeros_in(stage.run(), "conv4"), 9216);
    EXPECT_EQ(zeros_in(stage, "conv5"), 0);
    EXPECT_EQ(stage.outcome().sparsity, 0.5);
}

TEST(OwnTargets, OneThatIsOutOfReachIsNotMadeUpByTheOthers) {
    const Forecast expected = forecast(
        plan_pruning(reference_network(), {.target = 0.5, .layers = {{"conv1", 0.95}}}, 100), {});
    EXPECT_FALSE(expected.reachable);
    EXPECT_THAT(expected.explanation, HasSubstr("conv1 (1 of 9)"));
}

TEST(NOfM, KeepsTheLargestAlongInputChannelsAtEachTap) {
    Stage stage(one_layer({{1, 4, 2}, {1, 8, -7, 2, 3, 6, 5, -4}}),
                one_step(0, Scope::channel, {2, 4}), 0);
    EXPECT_THAT(stage.run().weights(), ElementsAre(0, 8, -7, 0, 0, 6, 5, 0));
}

TEST(NOfM, IsNotMetByZerosInOtherRuns) {
    Stage stage(one_layer({{1, 8}, {0, 0, 0, 0, 1, 2, 3, 4}}), one_step(0, Scope::channel, {2, 4}),
                0);
    EXPECT_FALSE(stage.outcome().met);
    EXPECT_THAT(stage.run().weights(), ElementsAre(0, 0, 0, 0, 0, 0, 3, 4));
    EXPECT_TRUE(stage.outcome().met);
}

TEST(NOfM, EndsWithExactlyNInEveryRunOfEachLayerThatItDivides) {
    for (const Pattern pattern : {Pattern{2, 4}, Pattern{1, 4}, Pattern{3, 8}, Pattern{5, 32}}) {
        Stage stage(reference_network(), {.pattern = pattern}, 100);
        stage.run();
        EXPECT_EQ(stage.plan.layers[1].skip_reason,
                  pattern.run == 32 ? "32 does not divide its 16 input channels" : "");
        const std::vector<float>& weights = stage.graph.constants.at("conv5.weight").values;
        std::vector<std::int64_t> live(weights.size() / pattern.run);
        for (std::size_t i = 0; i < weights.size(); ++i)
            live[i / 9 / pattern.run * 9 + i % 9] += weights[i] != 0 ? 1 : 0;
        EXPECT_THAT(live, Each(pattern.kept));
    }
}

TEST(Patterns, AreReadAsTheyAreWritten) {
    for (const char* name : {"unstructured", "block4", "filters", "2:4", "7:64"})
        EXPECT_EQ(name_of(parse_pattern(name)), name);
    for (const char* bad : {"4:4", "0:4", "2:", ":", "2:4:8", "1:65", "-1:4"})
        EXPECT_THAT(error_of([&] { parse_pattern(bad); }), HasSubstr("like 2:4"));
}

TEST(EveryScope, TakesTheStepsThatWereForecast) {
    Random random(3);
    for (int trial = 0; trial < 40; ++trial) {
        Graph graph;
        for (const char* name : {"a", "b", "c"}) {
            Tensor weight = noise(
                {4 + 4 * random.below(3), 4 + 4 * random.below(3), 1 + random.below(3)}, random);
            if (trial % 2 == 1) zero_at_random(weight, 0.2, random, 4);
            append_layer(graph, name, weight);
        }
        const std::array<Pattern, 3> patterns{Pattern::unstructured, block4_pattern, {1, 4}};
        SparsitySettings settings{.target = random.uniform(0.3F, 0.7F),
                                  .schedule = static_cast<Schedule>(random.below(2)),
                                  .scope = static_cast<Scope>(random.below(3)),
                                  .pattern = patterns.at(random.below(3)),
                                  .include = {"*"}};
        if (settings.pattern.run == 0 && random.below(2) == 0) settings.layers = {{"b", 0.4}};
        Stage stage(graph, settings, 100);
        const Forecast expected = forecast(stage.plan, stage.masks);
        ASSERT_TRUE(expected.reachable) << expected.explanation;
        ASSERT_EQ(iterations_of(stage.run().steps), iterations_of(expected.steps));
        EXPECT_TRUE(stage.outcome().met);
        // A pool of blocks may overshoot by three weights.
        const double slack = settings.pattern == block4_pattern
                                 ? 9.0 / static_cast<double>(tally(stage.plan, stage.masks).weights)
                                 : 0;
        for (std::size_t i = 0; i < expected.steps.size(); ++i) {
            EXPECT_GE(stage.steps[i].sparsity, expected.steps[i].sparsity) << trial;
            EXPECT_LE(stage.steps[i].sparsity, expected.steps[i].sparsity + slack) << trial;
        }
    }
}

TEST(Allocation, LosesNoMoreThanTheBestOfAllMixtures) {
    Random random(2);
    for (int trial = 0; trial < 20; ++trial) {
        std::vector layers(3, std::vector<LayerOption>(5));
        for (auto& options : layers) {
            for (std::size_t k = 1; k < options.size(); ++k)
                options[k] = {0.1 * static_cast<double>(k), static_cast<double>(random.below(60)),
                              random.uniform(0, 1)};
        }
        double best = INFINITY;
        double most_gain = 0;
        for (int mixture = 0; mixture < 125; ++mixture) {
            const std::array picked{layers[0][mixture % 5], layers[1][mixture / 5 % 5],
                                    layers[2][mixture / 25]};
            const double gain = picked[0].gain_ms + picked[1].gain_ms + picked[2].gain_ms;
            most_gain = std::max(most_gain, gain);
            if (gain >= 125)
                best = std::min(best, picked[0].loss + picked[1].loss + picked[2].loss);
        }
        LayerOption total;
        for (const LayerOption& option : least_loss(layers, 125))
            total = {0, total.gain_ms + option.gain_ms, total.loss + option.loss};
        if (most_gain < 125) {
            EXPECT_EQ(total.gain_ms, most_gain);
        } else {
            EXPECT_GE(total.gain_ms, 125);
            EXPECT_NEAR(total.loss, best, 1e-12);
        }
    }
}

TEST(Allocation, FillsInBetweenMeasuredTargets) {
    const std::vector<LayerOption> all = filled_in({{0.5, 1, 4}, {0.7, 3, 16}}, 0.1);
    ASSERT_EQ(all.size(), 3);
    EXPECT_EQ(all[1].target, 0.6);
    EXPECT_EQ(all[1].gain_ms, 2);
    EXPECT_EQ(all[1].loss, 9);
}

}  // namespace
}  // namespace espalier
