// Real steps on weights: cases worked by hand, then properties of seeded ones.
#include <algorithm>
#include <cmath>

#include "tests/sparsity/fixtures.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

using ::testing::IsEmpty;
using ::testing::Not;

/// Channel A of docs/reference/pruning.md.
Graph ten_weights() {
    return one_layer(
        {{1, 10}, {0.30F, -0.02F, 0.12F, -0.50F, 0.07F, 0.22F, -0.04F, 0.40F, -0.17F, 0.09F}});
}

SparsitySettings at_once(double target, Pattern pattern = Pattern::unstructured) {
    return {.target = target,
            .pattern = pattern,
            .step_iter = 10,
            .start_factor = target,
            .include = {"*"}};
}

Mask mask_after(Graph graph, const SparsitySettings& settings) {
    return Stage(std::move(graph), settings, 0).run().masks.at("only.weight");
}

TEST(Step, ZeroesTheSmallestMagnitudes) {
    Stage stage(ten_weights(), at_once(0.6), 0);
    EXPECT_THAT(stage.run().weights(), ElementsAre(0.30F, 0, 0, -0.50F, 0, 0.22F, 0, 0.40F, 0, 0));
    EXPECT_THAT(stage.steps, ElementsAre(PruningStep{0, 0.6, 0.6}));
    EXPECT_TRUE(stage.outcome().met);
    EXPECT_EQ(stage.outcome().explanation, "");
}

TEST(Step, RanksEachChannelOnItsOwn) {
    EXPECT_THAT(mask_after(one_layer({{2, 2}, {1, 2, 200, 100}}), at_once(0.5)),
                ElementsAre(0, 1, 1, 0));
}

TEST(Step, BreaksTiesByPositionAndKeepsNaNLongest) {
    EXPECT_THAT(mask_after(one_layer({{1, 4}, {NAN, 1, -1, 1}}), at_once(0.5)),
                ElementsAre(1, 0, 0, 1));
}

TEST(Step, RoundsCountsUpButNotForFloatingPointNoise) {
    const Graph graph = one_layer(filled({1, 100}, 1));
    for (int percent = 1; percent < 99; ++percent) {
        EXPECT_EQ(std::ranges::count(mask_after(graph, at_once(percent / 100.0)), 0), percent);
        EXPECT_EQ(std::ranges::count(mask_after(graph, at_once(percent / 100.0 + 1e-6)), 0),
                  percent + 1);
    }
}

TEST(Step, LeavesEachChannelItsLargestWeight) {
    EXPECT_THAT(mask_after(one_layer({{1, 3}, {1, 3, 2}}), at_once(0.99)), ElementsAre(0, 1, 0));
}

TEST(Step, IsNotRepeatedWhenAResumedRunAsksAgain) {
    Stage stage(ten_weights(), {.target = 0.6, .step_iter = 10, .include = {"*"}}, 200);
    for (const std::int64_t iteration : {0, 0, 9, 10, 10}) stage.visit(iteration);
    EXPECT_THAT(iterations_of(stage.steps), ElementsAre(0, 10));
    EXPECT_EQ(stage.progress, (PruningProgress{2, false}));
}

TEST(Block4, RanksByTheNormOfFourChannelsWithAShorterLastBlock) {
    // The norms are 2 and 3, where sums would be 4 and 3; then 5 and 4 in the last channel.
    const Graph graph = one_layer({{5, 2}, {1, 3, 1, 0.01F, 1, 0.01F, 1, 0.01F, 5, 4}});
    EXPECT_THAT(mask_after(graph, at_once(0.5, block4_pattern)),
                ElementsAre(0, 1, 0, 1, 0, 1, 0, 1, 1, 0));
}

TEST(Block4, StartsAfreshInEachGroup) {
    const Graph graph = one_layer({{6, 2, 1, 1}, {1, 2, 1, 2, 1, 2, 2, 1, 2, 1, 2, 1}}, 2);
    EXPECT_THAT(mask_after(graph, at_once(0.5, block4_pattern)),
                ElementsAre(0, 1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0));
}

TEST(Block4, CapsApplyToTheNorm) {
    // Every weight is under the cap, and the norms are 1, 2 and 2.5.
    const Graph graph =
        one_layer({{4, 3}, {0.5F, 1, 1.25F, 0.5F, 1, 1.25F, 0.5F, 1, 1.25F, 0.5F, 1, 1.25F}});
    SparsitySettings settings = at_once(0.6, block4_pattern);
    settings.threshold_value_max = 1.5;
    EXPECT_THAT(mask_after(graph, settings), ElementsAre(0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1));
}

TEST(Caps, MaxratioKeepsWeightsNearTheChannelsLargest) {
    SparsitySettings settings = at_once(0.6);
    settings.threshold_maxratio = 0.2;
    Stage stage(ten_weights(), settings, 0);
    EXPECT_THAT(stage.run().masks.at("only.weight"), ElementsAre(1, 0, 1, 1, 0, 1, 0, 1, 1, 0));
    EXPECT_FALSE(stage.outcome().met);
    EXPECT_EQ(stage.outcome().explanation,
              "ended at sparsity 0.400, short of target 0.6\n"
              "  threshold_maxratio 0.2 held back only at 0.400\n"
              "  raise threshold_maxratio to 0.35, or shrink the weights first with L1 "
              "regularization");
}

TEST(Caps, AWeightExactlyAtTheCapStays) {
    SparsitySettings settings = at_once(0.75);
    settings.threshold_value_max = 0.7;
    EXPECT_THAT(mask_after(one_layer({{1, 4}, {0.69F, -0.7F, 0.71F, 1}}), settings),
                ElementsAre(0, 1, 1, 1));
}

TEST(Caps, AWeightExactlyAtTheRatioStays) {
    SparsitySettings settings = at_once(0.6);
    settings.threshold_maxratio = 0.2;
    EXPECT_THAT(mask_after(one_layer({{1, 3}, {0.01F, 0.02F, 0.1F}}), settings),
                ElementsAre(0, 1, 1));
}

TEST(Caps, OnlyTheCapThatBindsIsBlamed) {
    SparsitySettings settings = at_once(0.6);
    settings.threshold_maxratio = 0.5;
    settings.threshold_value_max = 0.05;
    EXPECT_THAT(Stage(ten_weights(), settings, 0).run().outcome().explanation,
                AllOf(HasSubstr("threshold_value_max 0.05 held back only at 0.200"),
                      HasSubstr("threshold_value_max to 0.18"), Not(HasSubstr("maxratio"))));
}

TEST(Caps, StepsGoOnAtTheTargetUntilItIsMet) {
    SparsitySettings settings = at_once(0.6);
    settings.threshold_maxratio = 0.2;
    Stage stage(ten_weights(), settings, 100);
    for (std::int64_t i = 0; i <= 100; ++i) {
        if (i == 15) stage.weights()[3] = -1;
        stage.visit(i);
    }
    EXPECT_THAT(stage.steps, ElementsAre(PruningStep{0, 0.6, 0.4}, PruningStep{10, 0.6, 0.4},
                                         PruningStep{20, 0.6, 0.6}));
}

TEST(Caps, AreStillNamedWhenWeightsShrankAfterTheLastStep) {
    SparsitySettings settings = at_once(0.6);
    settings.threshold_maxratio = 0.2;
    Stage stage(ten_weights(), settings, 0);
    stage.run().weights()[3] = -5;
    EXPECT_THAT(stage.outcome().explanation, HasSubstr("threshold_maxratio 0.2 held back only"));
}

TEST(Outcome, FlagsALayerWithUnderTwoPercentLeft) {
    const Graph graph = one_layer(filled({2, 100}, 1));
    EXPECT_THAT(Stage(graph, at_once(0.98), 0).run().outcome().nearly_empty, IsEmpty());
    EXPECT_THAT(Stage(graph, at_once(0.99), 0).run().outcome().nearly_empty, ElementsAre("only"));
}

TEST(Masks, KeepTheZerosOfALoadedModel) {
    EXPECT_THAT(masks_from_zeros(one_layer({{1, 3}, {0, 1, -0.0F}})).at("only.weight"),
                ElementsAre(0, 1, 0));
    EXPECT_THAT(masks_from_zeros(ten_weights()), IsEmpty());
}

TEST(Masks, ThatDoNotFitTheGraphAreRefused) {
    const auto refusal = [](const Masks& masks) {
        return error_of([&] { check_masks(ten_weights(), masks); });
    };
    EXPECT_THAT(refusal({{"other", Mask(10, 1)}}), HasSubstr("'other' belongs to no weight"));
    EXPECT_THAT(refusal({{"only.weight", Mask(9, 1)}}), HasSubstr("9 entries for 10 weights"));
    EXPECT_THAT(refusal({{"only.weight", Mask(10, 2)}}), HasSubstr("other than 0 and 1"));
    EXPECT_NO_THROW(check_masks(ten_weights(), {{"only.weight", Mask(10, 0)}}));
}

Graph random_graph(Random& random) {
    Graph graph;
    for (const char* name : {"a", "b", "c"}) {
        const std::int64_t groups = 1 + random.below(3);
        const std::int64_t outputs = groups * (1 + random.below(13));
        const std::int64_t side = random.below(4) == 0 ? 1 : 3;
        append_layer(graph, name, noise({outputs, 1 + random.below(12), side, side}, random),
                     groups);
    }
    return graph;
}

SparsitySettings random_settings(Random& random, Pattern pattern) {
    return {.target = (1 + random.below(95)) / 100.0,
            .preset = random.below(3) == 0 ? Preset::jacinto : Preset::none,
            .pattern = pattern,
            .start_iter = random.below(4),
            .step_iter = 1 + random.below(3),
            .start_factor = random.below(50) / 100.0,
            .step_factor = random.below(20) / 100.0,
            .threshold_maxratio = 10,
            .threshold_value_max = 10,
            .itr_increment_bfr_applying = random.below(2) == 0,
            .include = {"*"}};
}

Pattern random_pattern(Random& random) {
    return random.below(2) == 0 ? block4_pattern : Pattern::unstructured;
}

/// Stands in for training: live weights change at will, and pruned ones stay zero.
void scramble(Stage& stage, Random& random) {
    for (auto& [name, weight] : stage.graph.constants) {
        const auto mask = stage.masks.find(name);
        for (std::size_t i = 0; i < weight.values.size(); ++i) {
            const bool live = mask == stage.masks.end() || mask->second[i] != 0;
            weight.values[i] = live ? random.uniform(-1, 1) : 0;
        }
    }
}

TEST(Property, ChainedForecastsEqualTheRealStepsWhenNoCapBinds) {
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const Pattern pattern = random_pattern(random);
        Graph graph = random_graph(random);
        if (pattern == Pattern::unstructured) {
            zero_at_random(graph.constants.at("b.weight"), 0.4, random);
        }
        Masks expected = masks_from_zeros(graph);
        for (int number = 0; number < 2; ++number) {
            Stage stage(graph, random_settings(random, pattern), random.below(30));
            const Forecast told = forecast(stage.plan, expected);
            const PruningOutcome outcome = stage.run().outcome();
            ASSERT_EQ(told.steps, stage.steps);
            ASSERT_EQ(told.sparsity, outcome.sparsity);
            ASSERT_EQ(told.reachable, outcome.met);
            ASSERT_EQ(told.explanation.find("\n  ") == std::string::npos, told.reachable);
            ASSERT_EQ(outcome.explanation.find("\n  ") == std::string::npos, outcome.met);
            scramble(stage, random);
            graph = stage.graph;
            expected = told.masks_after;
        }
    }
}

TEST(Property, Block4OverScatteredZerosDoesAtLeastAsWellAsForecast) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Random random(seed);
        Graph graph = random_graph(random);
        for (auto& [name, weight] : graph.constants) zero_at_random(weight, 0.5, random);
        Stage stage(graph, at_once(0.6, block4_pattern), 0);
        const double told = forecast(stage.plan, stage.masks).sparsity;
        EXPECT_GE(stage.run().outcome().sparsity, told) << seed;
    }
}

/// Checks one step's effect on the `height` channels from `first`, which share a mask.
void check_row(const Tensor& before, const Tensor& after, const Mask& mask, std::int64_t first,
               std::int64_t height, const SparsitySettings& settings) {
    const std::int64_t size = std::ssize(mask) / before.shape[0];
    double largest = 0;
    double largest_pruned = 0;
    double smallest_live = INFINITY;
    for (std::int64_t position = 0; position < size; ++position) {
        const bool live = mask[first * size + position] != 0;
        double norm = 0;
        for (std::int64_t channel = first; channel < first + height; ++channel) {
            const std::int64_t i = channel * size + position;
            ASSERT_EQ(mask[i] != 0, live);
            ASSERT_EQ(after.values[i], live ? before.values[i] : 0);
            norm = std::hypot(norm, before.values[i]);
        }
        largest = std::max(largest, norm);
        if (live) {
            smallest_live = std::min(smallest_live, norm);
        } else {
            largest_pruned = std::max(largest_pruned, norm);
        }
    }
    ASSERT_LE(smallest_live, largest) << "no weight is left";
    ASSERT_LE(largest_pruned, smallest_live);
    ASSERT_LT(largest_pruned, settings.threshold_maxratio.value_or(2) * largest);
    ASSERT_LT(largest_pruned, settings.threshold_value_max.value_or(INFINITY));
}

TEST(Property, StepsTakeTheSmallestWholeBlocksWithinTheCapsAndReviveNothing) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        SparsitySettings settings = random_settings(random, random_pattern(random));
        settings.threshold_maxratio = random.uniform(0.1F, 1.2F);
        settings.threshold_value_max = random.uniform(0.1F, 1.5F);
        const std::int64_t block = settings.pattern == block4_pattern ? 4 : 1;
        Stage stage(random_graph(random), settings, 12);
        for (std::int64_t i = 0; i <= stage.plan.iterations; ++i) {
            const Stage before = stage;
            stage.visit(i);
            for (const auto& [name, old] : before.masks) {
                ASSERT_TRUE(std::ranges::equal(stage.masks.at(name), old, std::less_equal()));
            }
            for (const PlannedLayer& layer : stage.plan.layers) {
                if (!stage.masks.contains(layer.weight)) continue;
                const std::int64_t group = layer.outputs / layer.groups;
                for (std::int64_t first = 0; first < layer.outputs;) {
                    const std::int64_t height = std::min(block, group - first % group);
                    ASSERT_NO_FATAL_FAILURE(check_row(before.graph.constants.at(layer.weight),
                                                      stage.graph.constants.at(layer.weight),
                                                      stage.masks.at(layer.weight), first, height,
                                                      settings));
                    first += height;
                }
            }
            scramble(stage, random);
        }
    }
}

}  // namespace
}  // namespace espalier
