// What is decided and forecast before training: layers, schedules and refusals.
#include <cmath>

#include "tests/sparsity/fixtures.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

using ::testing::Each;
using ::testing::IsEmpty;

std::vector<std::string> reasons(const Graph& graph, const SparsitySettings& settings) {
    std::vector<std::string> found;
    for (const PlannedLayer& layer : choose_layers(graph, settings)) {
        found.push_back(layer.skip_reason);
    }
    return found;
}

Forecast forecast_of(const SparsitySettings& settings, std::int64_t iterations,
                     const Graph& graph = reference_network()) {
    return forecast(plan_pruning(graph, settings, iterations), masks_from_zeros(graph));
}

TEST(Layers, TheFirstAndLastAreLeftAlone) {
    EXPECT_THAT(reasons(reference_network(), {}),
                ElementsAre("first layer", "", "", "", "", "last layer before an output"));
}

TEST(Layers, EachOutputHasALastLayerAndDepthwiseOnesAreLeftAlone) {
    Graph graph;
    append_layer(graph, "stem", filled({8, 1, 3, 3}, 1));
    append_layer(graph, "depthwise", filled({8, 1, 3, 3}, 1), 8);
    append_layer(graph, "grouped", filled({8, 4, 3, 3}, 1), 2);
    append_layer(graph, "boxes", filled({4, 8, 1, 1}, 1));
    graph.nodes.push_back({"relu", Relu{}, {"boxes"}, {"relu"}});
    append_layer(graph, "scores", filled({2, 8, 1, 1}, 1));
    graph.nodes.back().inputs[0] = "grouped";
    graph.outputs = {"relu", "scores"};
    EXPECT_THAT(reasons(graph, {}),
                ElementsAre("first layer", "depthwise", "", "last layer before an output",
                            "last layer before an output"));
}

TEST(Layers, IncludeReplacesTheDefaultAndExcludeWins) {
    EXPECT_THAT(reasons(reference_network(), {.include = {"conv[1-3]", "lin*"}, .exclude = {"*2"}}),
                ElementsAre("", "excluded", "", "not included", "not included", ""));
    EXPECT_THAT(reasons(reference_network(), {.exclude = {"conv3"}}),
                ElementsAre("first layer", "", "excluded", "", "", "last layer before an output"));
}

TEST(Layers, AnExactNameIsNeverReadAsAGlob) {
    Graph graph;
    for (const char* name : {"/net/conv[0]", "/net/conv0"}) {
        append_layer(graph, name, filled({2, 2}, 1));
    }
    EXPECT_THAT(reasons(graph, {.include = {"/net/conv[0]"}}), ElementsAre("", "not included"));
    EXPECT_THAT(reasons(graph, {.include = {"*conv*"}}), Each(""));
}

TEST(Layers, ANameThatMatchesNoWeightsIsRefusedWithTheNearest) {
    EXPECT_EQ(error_of([] { reasons(reference_network(), {.exclude = {"cnov3"}}); }),
              "exclude: 'cnov3' matches no convolution or linear layer\n  the nearest is 'conv3'");
    EXPECT_THAT(error_of([] { reasons(reference_network(), {.include = {"conv2.relu"}}); }),
                AllOf(HasSubstr("include: 'conv2.relu'"), HasSubstr("nearest is 'conv2'")));
}

TEST(Schedule, TheQuickstartTakesTwelveSteps) {
    const Forecast told = forecast_of({.target = 0.8, .step_iter = 40, .start_factor = 0.25}, 937);
    ASSERT_EQ(told.steps.size(), 12);
    for (int k = 0; k < 12; ++k) {
        EXPECT_EQ(told.steps[k].iteration, 40 * k);
        EXPECT_EQ(told.steps[k].factor, (25 + 5 * k) / 100.0);
    }
    // 32 filters of 144 weights, 32 + 64 of 288 and 64 of 576.
    EXPECT_EQ(told.sparsity, (32 * 116 + 96 * 231 + 64 * 461) / 69120.0);
    EXPECT_TRUE(told.reachable);
    EXPECT_EQ(told.explanation, "");
}

TEST(Schedule, TheLastStepStopsAtTheTargetAndMayFallOnTheStagesEnd) {
    const SparsitySettings settings{
        .target = 0.5, .start_iter = 5, .step_iter = 10, .step_factor = 0.2};
    const Forecast told = forecast_of(settings, 35);
    EXPECT_THAT(iterations_of(told.steps), ElementsAre(5, 15, 25, 35));
    EXPECT_EQ(told.steps.back().factor, 0.5);
    EXPECT_TRUE(told.reachable);
    EXPECT_FALSE(forecast_of(settings, 34).reachable);
}

TEST(Schedule, ByDefaultTheRampEndsAtSixtyPercent) {
    const auto end = [](std::int64_t start_iter) {
        return forecast_of({.target = 0.5, .start_iter = start_iter}, 1000).steps.back().iteration;
    };
    EXPECT_EQ(end(0), 600);
    EXPECT_EQ(end(200), 600);
    EXPECT_EQ(end(800), 920);
}

TEST(Schedule, ValuesOutOfRangeAreRefused) {
    const auto refusal = [](const SparsitySettings& settings) {
        return error_of([&] { with_defaults(settings, 100); });
    };
    EXPECT_THAT(refusal({.target = 80}), HasSubstr("target must be at least 0 and below 1"));
    EXPECT_THAT(refusal({.start_factor = NAN}), HasSubstr("start_factor"));
    EXPECT_THAT(refusal({.start_iter = INT64_MAX}), HasSubstr("start_iter"));
    EXPECT_THAT(refusal({.step_iter = 0}), HasSubstr("step_iter"));
    EXPECT_THAT(refusal({.step_factor = 1e-300}), HasSubstr("step_factor"));
    EXPECT_THAT(refusal({.threshold_maxratio = 0}), HasSubstr("threshold_maxratio"));
}

TEST(Forecast, AShortStageIsExplainedWithTwoRemediesThatWork) {
    SparsitySettings settings{.target = 0.8, .step_iter = 2000, .start_factor = 0.25};
    EXPECT_EQ(forecast(plan_pruning(reference_network(), settings, 937), {}, 937).explanation,
              "cannot reach target 0.8\n"
              "  it needs 11 steps of 2000 iterations (22000), and the stage has 937\n"
              "  set step_iter to 51, or epochs to 24");
    EXPECT_TRUE(forecast_of(settings, 24 * 937).reachable);
    EXPECT_FALSE(forecast_of(settings, 23 * 937).reachable);
    settings.step_iter = 51;
    EXPECT_TRUE(forecast_of(settings, 937).reachable);
}

TEST(Forecast, TheRemedyFitsTheFault) {
    EXPECT_THAT(forecast_of({.target = 0.5, .start_iter = 500, .step_iter = 5}, 100).explanation,
                AllOf(HasSubstr("10 steps of 5 iterations from iteration 500 (550)"),
                      HasSubstr("set start_iter to 0, or iterations to 550")));
    EXPECT_THAT(forecast_of({.target = 0.5}, 3).explanation,
                HasSubstr("set start_factor to 0.5, or iterations to 10"));
    EXPECT_THAT(forecast_of({.target = 0.5, .step_factor = 0}, 100).explanation,
                HasSubstr("set step_factor above 0"));
    EXPECT_THAT(forecast_of({.target = 0.5}, 100, one_layer(filled({4, 4}, 1))).explanation,
                AllOf(HasSubstr("no layer is pruned: only (first layer)"), HasSubstr("include")));
}

TEST(Forecast, SmallFiltersLimitTheTarget) {
    EXPECT_EQ(forecast_of({.target = 0.95, .include = {"conv1"}}, 100).explanation,
              "cannot reach target 0.95\n"
              "  it stops at 0.889, because each output channel keeps a weight: conv1 (1 of 9)\n"
              "  set target to 0.88, or include layers with larger filters");
}

TEST(Forecast, ASparsityJustShortDoesNotReadAsTheTarget) {
    EXPECT_THAT(forecast_of({.target = 0.889, .include = {"conv1"}}, 100).explanation,
                HasSubstr("it stops at 0.8889,"));
}

TEST(Forecast, CountsTheZerosAlreadyThere) {
    const Graph graph = one_layer({{2, 4}, {0, 0, 0, 1, 1, 2, 3, 4}});
    const Forecast told = forecast_of(
        {.target = 0.5, .step_iter = 1, .step_factor = 0.25, .include = {"*"}}, 9, graph);
    EXPECT_THAT(told.steps, ElementsAre(PruningStep{0, 0, 3 / 8.0}, PruningStep{1, 0.25, 4 / 8.0},
                                        PruningStep{2, 0.5, 5 / 8.0}));
}

TEST(Jacinto, HasItsOwnDefaults) {
    const SparsitySettings settings = with_defaults({.preset = Preset::jacinto}, 10);
    EXPECT_EQ(settings.step_factor, 0.01);
    EXPECT_EQ(settings.step_iter, 1000);
    EXPECT_EQ(settings.threshold_maxratio, 0.2);
    EXPECT_EQ(settings.threshold_value_max, 0.2);
}

TEST(Jacinto, ChoosesLayersByShapeAndCountsEveryConvolution) {
    Graph graph;
    append_layer(graph, "half", filled({32, 3, 3, 3}, 1));
    append_layer(graph, "whole", filled({32, 8, 3, 3}, 1), 4);
    append_layer(graph, "flat", filled({32, 32, 3, 1}, 1));
    append_layer(graph, "depthwise", filled({32, 1, 3, 3}, 1), 32);
    append_layer(graph, "narrow", filled({31, 31, 3, 3}, 1));
    append_layer(graph, "linear", filled({64, 64}, 1));
    const SparsitySettings settings{.target = 0.5, .preset = Preset::jacinto, .start_factor = 0.51};
    EXPECT_THAT(reasons(graph, settings), ElementsAre("", "", "jacinto prunes no 3x1 kernel",
                                                      "jacinto needs fewer groups than outputs",
                                                      "jacinto needs 32 inputs or outputs",
                                                      "jacinto prunes no linear layer"));
    // floor(0.255 * 27) = 6 and floor(0.51 * 72) = 36.
    EXPECT_EQ(forecast_of(settings, 1000, graph).sparsity,
              32.0 * (6 + 36) / (32 * (27 + 72 + 96 + 9) + 31 * 279));
}

TEST(Jacinto, StepsFallOnMultiplesOfTheCounter) {
    const auto iterations = [](std::int64_t start_iter, bool increment_first) {
        return iterations_of(forecast_of({.target = 0.5,
                                          .preset = Preset::jacinto,
                                          .start_iter = start_iter,
                                          .itr_increment_bfr_applying = increment_first},
                                         3000)
                                 .steps);
    };
    EXPECT_THAT(iterations(0, true), ElementsAre(1000, 2000, 3000));
    EXPECT_THAT(iterations(1500, true), ElementsAre(2000, 3000));
    EXPECT_THAT(iterations(0, false), ElementsAre(1, 1001, 2001));
    EXPECT_THAT(iterations(1500, false), ElementsAre(2001));
}

TEST(Jacinto, TakesNoStepOnAModelThatMeetsTheTarget) {
    Random random(1);
    Tensor weight = noise({32, 32, 3, 3}, random);
    zero_at_random(weight, 0.6, random);
    Stage stage(one_layer(weight), {.target = 0.5, .preset = Preset::jacinto}, 2000);
    EXPECT_THAT(stage.run().steps, IsEmpty());
    EXPECT_TRUE(stage.progress.finished);
    EXPECT_EQ(stage.weights(), weight.values);
}

TEST(Jacinto, AStartAboveTheLimitNeverSteps) {
    const Forecast told =
        forecast_of({.target = 0.5, .preset = Preset::jacinto, .start_factor = 0.7}, 9000);
    EXPECT_THAT(told.steps, IsEmpty());
    EXPECT_THAT(told.explanation, HasSubstr("set start_factor to 0.5 or less"));
}

TEST(Jacinto, DoesNotCountAConvolutionBeforeASoftmax) {
    Graph graph = one_layer(filled({32, 32, 3, 3}, 1));
    const auto counted = [&](bool softmax_loss) {
        return choose_layers(graph, {.preset = Preset::jacinto}, softmax_loss)[0].counted;
    };
    EXPECT_TRUE(counted(false));
    EXPECT_FALSE(counted(true));
    graph.nodes.push_back({"prob", Softmax{}, {"only"}, {"prob"}});
    graph.outputs = {"prob"};
    EXPECT_FALSE(counted(false));
}

}  // namespace
}  // namespace espalier
