#include "trainer/step/learner.h"

#include <cmath>

#include "engine/activations.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "trainer/loop/estimate.h"
#include "trainer/objective.h"
#include "trainer/step/optimizer.h"

namespace espalier {
namespace {

TEST(Rate, FollowsEachSchedule) {
    const auto rate = [](RateSchedule schedule, std::int64_t iteration) {
        return rate_at({.lr = 2,
                        .lr_schedule = schedule,
                        .milestones = {10, 25},
                        .gamma = 0.5,
                        .power = 2,
                        .step_size = 4},
                       iteration, 100);
    };
    EXPECT_EQ(rate(RateSchedule::constant, 99), 2);
    EXPECT_EQ(rate(RateSchedule::linear, 0), 2);
    EXPECT_EQ(rate(RateSchedule::linear, 25), 1.5);
    EXPECT_DOUBLE_EQ(rate(RateSchedule::cosine, 25), 1 + std::sqrt(0.5));
    EXPECT_EQ(rate(RateSchedule::multistep, 9), 2);
    EXPECT_EQ(rate(RateSchedule::multistep, 10), 1);
    EXPECT_EQ(rate(RateSchedule::multistep, 25), 0.5);
    EXPECT_EQ(rate(RateSchedule::poly, 50), 0.5);
    EXPECT_EQ(rate(RateSchedule::step, 11), 0.5);
    EXPECT_EQ(rate(RateSchedule::inv, 6), 0.125);
    EXPECT_DOUBLE_EQ(rate(RateSchedule::sigmoid, 6), 2 / (1 + std::exp(-1)));
    EXPECT_EQ(rate_at({.lr = 2, .warmup_iter = 4, .warmup_lr = 1}, 1, 100), 1.25);
    EXPECT_EQ(rate_at({.lr = 2, .warmup_iter = 4, .warmup_lr = 1}, 4, 100), 2);
}

TEST(Softness, FallsInALineToNothingAtFourFifths) {
    EXPECT_EQ(softness_left(0, 100), 1);
    EXPECT_EQ(softness_left(60, 100), 0.25);
    EXPECT_EQ(softness_left(80, 100), 0);
    EXPECT_EQ(softness_left(99, 100), 0);
}

class Learning : public InBothShapes {
protected:
    double step(Learner& learner, std::int64_t iteration = 0) const {
        learner.present(batch);
        return learner.update(iteration, 30);
    }

    Goal goal_of(const Tensor& values, double weight = 1) const {
        const Buffer buffer = device.allocate(element_count(values.shape));
        write_activation(device, buffer, values);
        return {activation(buffer, values.shape), weight};
    }

    static GoalMaker always(const std::vector<Goal>& goals) {
        return [goals](const std::vector<Operand>&) { return goals; };
    }

    /// The graph after one update from `batches`.
    Graph updated(const StageSettings& settings, const std::vector<Batch>& batches) const {
        Learner learner(device, graph, shapes_of(batches[0].inputs), settings);
        learner.start(graph, {});
        for (const Batch& each : batches) learner.present(each);
        learner.update(0, 1);
        Graph after = graph;
        learner.parameters().read(after);
        return after;
    }

    Tensor change(const Graph& after, const std::string& name) const {
        Tensor moved = after.constants.at(name);
        for (std::size_t i = 0; i < moved.values.size(); ++i)
            moved.values[i] -= graph.constants.at(name).values[i];
        return moved;
    }

    /// Each way that a ReLU can follow, dropout, and tensors that are read twice and three times.
    const Graph graph = GraphBuilder({1, 2, 9, 9}, 1)
                            .conv("a", 5, {uniform_window(2, 3, 1, 1)}, false)
                            .batch_norm("a.norm")
                            .add("a.relu", Relu{})
                            .add("median", MedianPool{uniform_window(2, 3, 2, 1)})
                            .conv("b", 6, {uniform_window(2, 3, 1, 1)})
                            .add("b.relu", Relu{})
                            .add("squashed", Unary{Unary::tanh})
                            .join("twice", Binary{}, {"squashed", "squashed"})
                            .add("dropped", Dropout{})
                            .join("residual", Binary{}, {"dropped", "b.relu"})
                            .join("both", Concat{}, {"residual", "median", "b.relu"})
                            .add("average", AveragePool{uniform_window(2, 2)})
                            .batch_norm("norm")
                            .join("skip", Binary{}, {"norm", "average"})
                            .add("skip.relu", Relu{})
                            .add("same", Identity{})
                            .add("max", MaxPool{uniform_window(2, 2, 2)})
                            .add("relu", Relu{})
                            .linear("linear", 5)
                            .finish();
    const Batch batch{{noise({4, 2, 9, 9}, random)}, {0, 4, 2, 2}};
    const std::vector<Shape> shapes = shapes_of(batch.inputs);
};
RUN_IN_BOTH_SHAPES(Learning);

TEST_P(Learning, AnAnnealedMedianIsOneThatBeganAsSoftAndAtLastTheHardOne) {
    const auto gradients = [&](double softness, std::int64_t iteration) {
        StageSettings settings;
        if (softness > 0) settings.softness["median"] = softness;
        Learner learner(device, graph, shapes_of(batch.inputs), settings);
        learner.start(graph, {});
        learner.anneal(iteration, 10);
        learner.present(batch);
        return learner.parameters().read_gradients().at("a.weight");
    };
    EXPECT_NE(gradients(0.5, 0), gradients(0, 0));
    EXPECT_EQ(gradients(0.5, 4), gradients(0.25, 0));
    EXPECT_EQ(gradients(0.5, 8), gradients(0, 0));
}

TEST_P(Learning, SparseKernelsTrainAsMaskedDenseOnesDo) {
    const Window same = uniform_window(2, 3, 1, 1);
    Graph pruned = GraphBuilder({1, 2, 9, 9}, 1)
                       .conv("a", 12, {same}, false)
                       .conv("b", 12, {same}, false)
                       .batch_norm("b.norm")
                       .join("sum", Binary{}, {"b.norm", "a"})
                       .add("relu", Relu{})
                       .conv("down", 8, {uniform_window(2, 3, 2, 1)})
                       .deconv("up", 6, {uniform_window(2, 3, 2), 2, {0, 0}})
                       .linear("linear", 5)
                       .finish();
    for (const char* layer : {"b", "down", "up", "linear"})
        zero_at_random(pruned.constants.at(layer + std::string(".weight")), 0.92, random);
    const Masks masks = masks_from_zeros(pruned);
    const auto trained = [&](bool skipping) {
        Learner learner(device, pruned, shapes,
                        {.optimizer = {.lr = 0.1, .momentum = 0.9, .clip_norm = 0.1}});
        learner.start(pruned, masks);
        if (!skipping) learner.bind({});
        const auto is_sparse = [](const PassLaunch& each) { return each.launch.name == "sparse"; };
        EXPECT_EQ(std::ranges::count_if(learner.step_launches(), is_sparse),
                  skipping && !device.wide() ? 12 : 0);
        for (int iteration = 0; iteration < 3; ++iteration) step(learner, iteration);
        Graph after = pruned;
        learner.parameters().read(after);
        return after;
    };
    const Graph sparse = trained(true);
    EXPECT_EQ(masks_from_zeros(sparse), masks);
    for (const auto& [name, expected] : trained(false).constants) {
        EXPECT_NE(expected, pruned.constants.at(name)) << name;
        EXPECT_TRUE(close_to(sparse.constants.at(name), expected)) << name;
    }
}

TEST_P(Learning, ARehearsalCountsTheMemoryThatTrainingTakes) {
    OpenClEngine fresh(device.info());
    const Learner learner(fresh, graph, shapes, {});
    EXPECT_EQ(training_bytes(device.info(), {{{.batch = 4}}, graph, {}, {}, graph}),
              fresh.take_peak_bytes());
}

TEST_P(Learning, RestingLeavesOnlyTheParametersOnTheDevice) {
    OpenClEngine fresh(device.info(), Rehearsal{});
    const auto held = [&] {
        fresh.take_peak_bytes();
        return fresh.take_peak_bytes();
    };
    const std::int64_t parameters = [&] {
        const Parameters alone(fresh, graph, select_parameters(graph, {}), {});
        return held();
    }();
    Learner learner(fresh, graph, shapes, {});
    EXPECT_GT(held(), parameters);
    learner.rest();
    EXPECT_EQ(held(), parameters);
}

TEST_P(Learning, RestingChangesNoKernelAndNoBit) {
    Graph pruned = graph;
    zero_at_random(pruned.constants.at("linear.weight"), 0.95, random);
    zero_at_random(pruned.constants.at("b.weight"), 0.95, random);
    const auto trained = [&](bool rests) {
        StageSettings settings{.optimizer = {.lr = 0.1, .momentum = 0.9}};
        settings.softness["median"] = 0.5;
        Learner learner(device, pruned, shapes, settings);
        learner.start(pruned, masks_from_zeros(pruned));
        for (int iteration = 0; iteration < 3; ++iteration) {
            learner.anneal(iteration, 4);
            if (rests) learner.rest();
            step(learner, iteration);
        }
        std::vector<std::string> kernels;
        for (const PassLaunch& each : learner.step_launches()) kernels.push_back(each.launch.name);
        EXPECT_EQ(std::ranges::count(kernels, "sparse") > 0, !device.wide());
        Graph after = pruned;
        learner.parameters().read(after);
        return std::pair(after.constants, kernels);
    };
    EXPECT_EQ(trained(true), trained(false));
}

TEST_P(Learning, EveryParametersGradientPassesTheNumericalCheck) {
    for (const StageSettings& settings : {StageSettings{}, StageSettings{.freeze = {"norm"}}}) {
        Learner learner(device, graph, shapes, settings);
        learner.start(graph, {});
        step(learner);
        const NamedValues gradients = learner.parameters().read_gradients();
        EXPECT_EQ(gradients.size(), settings.freeze.empty() ? 9 : 7);
        for (const auto& entry : gradients) {
            // Along the gradient the slope is its length.
            const std::vector<float>& gradient = entry.second;
            double length = 0;
            for (const float value : gradient) length = std::hypot(length, value);
            const auto loss_at = [&](double distance) {
                Graph moved = graph;
                std::vector<float>& values = moved.constants.at(entry.first).values;
                for (std::size_t i = 0; i < values.size(); ++i)
                    values[i] += static_cast<float>(distance * gradient[i] / length);
                learner.parameters().write(moved, {});
                return step(learner);
            };
            // A long step crosses kinks and a short one drowns in rounding; a wrong gradient fits
            // neither.
            double error = INFINITY;
            for (const double h : {4e-4, 2e-4, 1e-4, 5e-5}) {
                error = std::min(error, std::abs((loss_at(h) - loss_at(-h)) / (2 * h) - length));
            }
            EXPECT_LT(error, 0.005 * length) << entry.first;
        }
    }
}

TEST_P(Learning, NoOptimiserRevivesAPrunedWeight) {
    for (const OptimizerType type :
         {OptimizerType::sgd, OptimizerType::adam, OptimizerType::adamw}) {
        for (const Regularization regularization : {Regularization::l2, Regularization::l1}) {
            Graph trained = graph;
            Learner learner(device, trained, shapes,
                            {.optimizer = {.type = type,
                                           .lr = 0.02,
                                           .momentum = 0.9,
                                           .weight_decay = 1e-3,
                                           .regularization = regularization}});
            learner.start(trained, {});
            const double first_loss = step(learner);  // The moments are now not zero.
            learner.parameters().read(trained);
            zero_at_random(trained.constants.at("b.weight"), 0.5, random);
            const Masks masks = masks_from_zeros(trained);
            learner.parameters().write(trained, masks);
            double loss = 0;
            for (int i = 1; i < 30; ++i) loss = step(learner, i);
            learner.parameters().read(trained);
            EXPECT_EQ(masks_from_zeros(trained), masks);
            EXPECT_LT(loss, first_loss / 4);
        }
    }
}

TEST_P(Learning, FreezingAConvolutionStopsItsBatchNormToo) {
    const Graph after =
        updated({.optimizer = {.lr = 0.1, .weight_decay = 0.1}, .freeze = {"a", "lin*"}}, {batch});
    for (const auto& [name, before] : graph.constants) {
        const bool frozen = name.starts_with("a.") || name.starts_with("linear");
        EXPECT_EQ(after.constants.at(name) == before, frozen) << name;
    }
    EXPECT_THAT(error_of([&] { updated({.freeze = {"liner"}}, {batch}); }),
                AllOf(HasSubstr("freeze: 'liner' matches no layer"), HasSubstr("'linear'")));
}

TEST_P(Learning, MultipliersScaleTheRateAndTheDecayOfWhatTheyName) {
    const Graph scaled =
        updated({.optimizer = {.lr = 0.1,
                               .weight_decay = 0.5,
                               .multipliers = {{{"*"}, ParameterKind::bias, 2, 0},
                                               {{"linear"}, ParameterKind::all, 0}}}},
                {batch});
    EXPECT_TRUE(close_to(change(scaled, "b.bias"),
                         change(updated({.optimizer = {.lr = 0.2}}, {batch}), "b.bias")));
    EXPECT_EQ(
        scaled.constants.at("b.weight"),
        updated({.optimizer = {.lr = 0.1, .weight_decay = 0.5}}, {batch}).constants.at("b.weight"));
    EXPECT_EQ(scaled.constants.at("linear.bias"), graph.constants.at("linear.bias"));
}

TEST_P(Learning, AccumulatingTakesTheMeanOfTheBatchesSteps) {
    const std::vector<Batch> batches{
        batch, {batch.inputs, {1, 1, 0, 3}}, {batch.inputs, {4, 3, 0, 1}}};
    Tensor mean = filled(graph.constants.at("b.weight").shape, 0);
    for (const Batch& each : batches) {
        const Tensor moved = change(updated({.optimizer = {.lr = 1}}, {each}), "b.weight");
        for (std::size_t i = 0; i < moved.values.size(); ++i) mean.values[i] += moved.values[i] / 3;
    }
    EXPECT_TRUE(close_to(
        change(updated({.optimizer = {.lr = 1}, .accumulate = 3}, batches), "b.weight"), mean));
}

TEST_P(Learning, ClippingShortensOnlyALongerStep) {
    const auto length = [&](std::optional<double> limit) {
        const Graph after =
            updated({.optimizer = {.lr = 1, .clip_norm = limit}, .accumulate = 2}, {batch, batch});
        double sum = 0;
        for (const auto& entry : select_parameters(graph, {}).trained) {
            for (const float value : change(after, entry.first).values)
                sum = std::hypot(sum, value);
        }
        return sum;
    };
    const double whole = length(std::nullopt);
    EXPECT_NEAR(length(whole / 4), whole / 4, whole * 1e-5);
    EXPECT_EQ(length(whole * 1.01), whole);
}

TEST_P(Learning, IgnoredPixelsCountInNeitherTheLossNorItsMean) {
    const Graph same = GraphBuilder({1, 2, 2}, 1).prelu("same").finish();
    Learner learner(device, same, {{2, 2, 2}}, {});
    learner.start(same, {});
    learner.present({{{{2, 2, 2}, {0, 9, std::log(3.0F), 0, 9, 0, 0, 0}}},
                     {1, ignored_label, ignored_label, 0}});
    EXPECT_NEAR(learner.update(0, 1), (std::log(4.0 / 3) + std::log(2.0)) / 2, 1e-6);
}

TEST_P(Learning, MatchWeighsEachGoalAndKeepsTheStatistics) {
    Graph both = graph;
    both.outputs.emplace_back("residual");
    std::vector<Goal> goals;
    for (Tensor& output : run_reference(both, batch.inputs)) {
        for (float& value : output.values) value += 1;
        goals.push_back(goal_of(output, goals.empty() ? 2 : 0.125));
    }
    Learner learner(device, both, shapes, {.loss = Loss::match, .optimizer = {.lr = 0.01}});
    learner.start(both, {});
    learner.present(batch, 0, always(goals));
    EXPECT_NEAR(learner.update(0, 1), 2.125, 1e-5);
    learner.parameters().read(both);
    EXPECT_EQ(both.constants.at("norm.mean"), graph.constants.at("norm.mean"));
    EXPECT_NE(both.constants.at("norm.bias"), graph.constants.at("norm.bias"));
}

TEST(Objective, CrossEntropyReadsTheLogitsBehindChancesAndClasses) {
    const auto head = [](std::int64_t classes) {
        return GraphBuilder({1, 2, 4, 4}, 1).conv("logits", classes, {uniform_window(2, 1)});
    };
    const Graph keras = head(3)
                            .add("last", Transpose{{0, 2, 3, 1}})
                            .add("chances", Softmax{-1})
                            .add("class", ArgMax{-1, false})
                            .add("channel", Unsqueeze{{1}})
                            .finish();
    EXPECT_THAT(graph_for_loss(keras, Loss::cross_entropy).outputs, ElementsAre("logits"));
    EXPECT_THAT(graph_for_loss(keras, Loss::match).outputs, ElementsAre("chances"));

    const Graph binary = head(1).add("chance", Unary{Unary::sigmoid}).finish();
    Random random(1);
    const std::vector inputs{noise({1, 2, 4, 4}, random)};
    const Tensor pair = run_reference(graph_for_loss(binary, Loss::cross_entropy), inputs)[0];
    const Tensor chances = run_reference(Softmax{}, {&pair});
    EXPECT_TRUE(
        close_to(run_reference(Slice{{{1, 1, 2}}}, {&chances}), run_reference(binary, inputs)[0]));
}

TEST(Selection, LeavesOutABoxDecoderAndAnchors) {
    Graph graph = GraphBuilder({1, 4, 2, 2}, 1)
                      .conv("bins", 4, {uniform_window(2, 1)}, false)
                      .conv("decoder", 1, {uniform_window(2, 1)}, false)
                      .finish();
    graph.constants.at("decoder.weight").values = {0, 1, 2, 3};
    graph.constants["anchors"] = filled({2, 2}, 1);
    graph.nodes.push_back({"boxes", Binary{Binary::sub}, {"anchors", "output"}, {"boxes"}});
    EXPECT_THAT(select_parameters(graph, {}).trained, ElementsAre(::testing::Key("bins.weight")));
}

TEST(Trainable, ABatchThatIsTooLargeIsRefusedWithOneThatFits) {
    DeviceInfo info = choose_device(list_devices());
    info.shape = KernelShape::vector;
    info.max_buffer_bytes = 16 * 28 * 28 * 4 * 100;  // The first layer's output at batch 100.
    const Graph graph = reference_network();
    EXPECT_THAT(
        error_of([&] {
            training_bytes(info, {{{.batch = 256}}, graph, {}, {}, graph});
        }),
        AllOf(HasSubstr("too little device memory"), HasSubstr("a batch of 100 would fit")));
}

/// With only a bias in play, the logits are that bias, and its gradient is the loss's own.
TEST_P(Learning, DistillationMixesTheLabelsLossWithTheSoftenedTeachers) {
    constexpr std::int64_t samples = 37;
    const std::vector<float> logits{1, -2, 0.5F};
    GraphBuilder net({1, 1}, 1);
    net.linear("only", 3).constant(1).values = logits;
    Random draw(4);
    const Tensor teacher = noise({samples, 3}, draw, 200);
    const auto log_chance = [](const float* row, int c, double temperature) {
        double sum = 0;
        for (int k = 0; k < 3; ++k) sum += std::exp((row[k] - row[c]) / temperature);
        return -std::log(sum);
    };
    Batch zeros{{filled({samples, 1}, 0)}};
    double loss = 0;
    Tensor gradient = filled({3}, 0);
    for (std::int64_t i = 0; i < samples; ++i) {
        zeros.labels.push_back(static_cast<std::int32_t>(i % 3));
        for (int c = 0; c < 3; ++c) {
            const double label = c == i % 3 ? 1 : 0;
            const double hard = log_chance(logits.data(), c, 1);
            const double soft = log_chance(logits.data(), c, 4);
            const double goal = log_chance(&teacher.values[3 * i], c, 4);
            loss += (0.25 * -label * hard + 0.75 * 16 * std::exp(goal) * (goal - soft)) / samples;
            gradient.values[c] +=
                (0.25 * (std::exp(hard) - label) + 0.75 * 4 * (std::exp(soft) - std::exp(goal))) /
                samples;
        }
    }
    Learner learner(device, net.finish(), {{samples, 1}},
                    {.optimizer = {.lr = 1}, .distill = Distillation{0.75, 4}});
    learner.start(net.finish(), {});
    learner.present(zeros, 0, always({goal_of(teacher)}));
    EXPECT_TRUE(
        close_to({{3}, learner.parameters().read_gradients().at("only.bias")}, gradient, 1e-4));
    EXPECT_NEAR(learner.update(0, 1), loss, 1e-4 * loss);
}

TEST_P(Learning, DistillationOfValuesMixesTwoSquaredErrors) {
    GraphBuilder net({1, 1}, 1);
    net.linear("only", 1).constant(1).values = {1};
    Learner learner(device, net.finish(), {{2, 1}},
                    {.loss = Loss::mse, .optimizer = {.lr = 1}, .distill = Distillation{0.75}});
    learner.start(net.finish(), {});
    learner.present({{filled({2, 1}, 0)}, {}, filled({2, 1}, 3)}, 0,
                    always({goal_of(filled({2, 1}, 0))}));
    EXPECT_THAT(learner.parameters().read_gradients().at("only.bias"),
                ElementsAre(0.25F * -4 + 0.75F * 2));
    EXPECT_EQ(learner.update(0, 1), 0.25 * 4 + 0.75 * 1);
}

}  // namespace
}  // namespace espalier
