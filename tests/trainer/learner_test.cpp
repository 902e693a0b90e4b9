#include "trainer/learner.h"

#include <cmath>

#include "graph/builder.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "trainer/optimizer.h"

namespace espalier {
namespace {

TEST(Rate, FollowsEachSchedule) {
    const auto rate = [](RateSchedule schedule, std::int64_t iteration) {
        return rate_at(
            {.lr = 2, .lr_schedule = schedule, .milestones = {10, 25}, .gamma = 0.5, .power = 2},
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
}

class Learning : public InBothShapes {
protected:
    /// Every operator, and each way that a ReLU can follow.
    const Graph graph = GraphBuilder({1, 2, 9, 9}, 1)
                            .conv("a", 5, {uniform_window(2, 3, 1, 1)}, false)
                            .batch_norm("a.norm")
                            .add("a.relu", Relu{})
                            .add("median", MedianPool{uniform_window(2, 3, 2, 1)})
                            .conv("b", 6, {uniform_window(2, 3, 1, 1)})
                            .add("b.relu", Relu{})
                            .add("average", AveragePool{uniform_window(2, 2)})
                            .batch_norm("norm")
                            .add("same", Identity{})
                            .add("max", MaxPool{uniform_window(2, 2, 2)})
                            .add("relu", Relu{})
                            .linear("linear", 5)
                            .finish();
    const Batch batch{noise({4, 2, 9, 9}, random), {0, 4, 2, 2}};
};
RUN_IN_BOTH_SHAPES(Learning);

TEST_P(Learning, EveryParametersGradientPassesTheNumericalCheck) {
    Learner learner(device, graph, {}, batch.inputs.shape, {.lr = 0});
    learner.step(batch, 0, 1);
    const NamedValues gradients = learner.parameters().read_gradients();
    EXPECT_EQ(gradients.size(), 9);
    for (const auto& entry : gradients) {
        // Along the gradient the slope is its length.
        const std::vector<float>& gradient = entry.second;
        double length = 0;
        for (const float value : gradient) length = std::hypot(length, value);
        const auto loss_at = [&](double step) {
            Graph moved = graph;
            std::vector<float>& values = moved.constants.at(entry.first).values;
            for (std::size_t i = 0; i < values.size(); ++i)
                values[i] += static_cast<float>(step * gradient[i] / length);
            learner.parameters().write(moved, {});
            return learner.step(batch, 0, 1);
        };
        // A long step crosses kinks and a short one drowns in rounding; a wrong gradient fits
        // neither.
        double error = INFINITY;
        for (const double step : {4e-4, 2e-4, 1e-4, 5e-5}) {
            error =
                std::min(error, std::abs((loss_at(step) - loss_at(-step)) / (2 * step) - length));
        }
        EXPECT_LT(error, 0.005 * length) << entry.first;
    }
}

TEST_P(Learning, NoOptimiserRevivesAPrunedWeight) {
    for (const OptimizerType type :
         {OptimizerType::sgd, OptimizerType::adam, OptimizerType::adamw}) {
        for (const Regularization regularization : {Regularization::l2, Regularization::l1}) {
            Graph trained = graph;
            Learner learner(device, trained, {}, batch.inputs.shape,
                            {.type = type,
                             .lr = 0.02,
                             .momentum = 0.9,
                             .weight_decay = 1e-3,
                             .regularization = regularization});
            const float first_loss = learner.step(batch, 0, 30);  // The moments are now not zero.
            learner.parameters().read(trained);
            zero_at_random(trained.constants.at("b.weight"), 0.5, random);
            const Masks masks = masks_from_zeros(trained);
            learner.parameters().write(trained, masks);
            float loss = 0;
            for (int i = 1; i < 30; ++i) loss = learner.step(batch, i, 30);
            learner.parameters().read(trained);
            EXPECT_EQ(masks_from_zeros(trained), masks);
            EXPECT_LT(loss, first_loss / 4);
        }
    }
}

TEST(Trainable, ABatchThatIsTooLargeIsRefusedWithOneThatFits) {
    DeviceInfo info = choose_device(list_devices());
    info.shape = KernelShape::vector;
    info.max_buffer_bytes = 16 * 28 * 28 * 4 * 100;  // The first layer's output at batch 100.
    Device device(info);
    EXPECT_THAT(error_of([&] {
                    check_trainable(device, reference_network(), {256, 1, 28, 28}, {});
                }),
                AllOf(HasSubstr("too little device memory"), HasSubstr("a batch of 64 would fit")));
}

TEST(Trainable, NeedsAClassifier) {
    Device& device = test_device(KernelShape::vector);
    const Graph image = GraphBuilder({1, 1, 4, 4}, 1).conv("a", 2, {uniform_window(2, 3)}).finish();
    EXPECT_THAT(error_of([&] {
                    check_trainable(device, image, {2, 1, 4, 4}, {});
                }),
                HasSubstr("batch x classes"));
}

}  // namespace
}  // namespace espalier
