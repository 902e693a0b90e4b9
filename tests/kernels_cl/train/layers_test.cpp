#include "kernels_cl/train/layers.h"

#include "graph/reference/reference.h"
#include "kernels_cl/train/losses.h"
#include "kernels_cl/train/update.h"
#include "tests/kernels_cl/harness.h"

namespace espalier {
namespace {

class Layers : public InBothShapes {
protected:
    const std::vector<Shape> sizes{{2, 3, 1, 1}, {3, 5, 7, 7}, {1, 2, 1, 17}, {5, 1, 13, 11}};
    /// In the wide shape, teams share each channel of the last, in pieces that are not all alike.
    const std::vector<Shape> norm_sizes{sizes[0], sizes[1], sizes[2], sizes[3], {2, 2, 29, 53}};
};
RUN_IN_BOTH_SHAPES(Layers);

struct Statistics {
    Tensor mean;
    Tensor variance;
};

Statistics batch_statistics(const Tensor& x) {
    const std::int64_t channels = x.shape[1];
    const std::int64_t plane = plane_size(x.shape);
    const auto count = static_cast<double>(x.shape[0] * plane);
    Statistics statistics{filled({channels}, 0), filled({channels}, 0)};
    for (std::int64_t c = 0; c < channels; ++c) {
        double sum = 0;
        double squares = 0;
        for (std::int64_t i = 0; i < std::ssize(x.values); ++i) {
            if (i / plane % channels != c) continue;
            sum += x.values[i];
            squares += static_cast<double>(x.values[i]) * x.values[i];
        }
        statistics.mean.values[c] = static_cast<float>(sum / count);
        statistics.variance.values[c] =
            static_cast<float>(squares / count - sum * sum / (count * count));
    }
    return statistics;
}

Tensor normalised(const BatchNorm& norm, const Tensor& x, const Tensor& scale, const Tensor& bias) {
    const Statistics statistics = batch_statistics(x);
    return run_reference(norm, {&x, &scale, &bias, &statistics.mean, &statistics.variance});
}

TEST_P(Layers, BatchNormMatchesTheReferenceAndMovesItsStatistics) {
    const BatchNorm norm{1e-3F, 0.75F};
    for (const Shape& shape : norm_sizes) {
        SCOPED_TRACE(format_shape(shape));
        const Rows rows = channel_rows(shape);
        Tensor x = noise(shape, random);
        // The offset ruins a variance taken in one pass, and the slope gives each piece its own
        // mean.
        for (float slope = 0; float& value : x.values) value += 30 + (slope += 1e-3F);
        const Tensor scale = noise({rows.count}, random);
        const Tensor bias = noise({rows.count}, random);
        const GuardedActivation input(device, x);
        const GuardedConstant mean(device, filled({rows.count}, 2));
        const GuardedConstant variance(device, filled({rows.count}, 4));
        const Guarded saved(device, {2 * rows.count});
        const Guarded y(device, shape);
        batch_norm(device, rows, norm,
                   {device.upload(scale.values), device.upload(bias.values), mean, variance, saved},
                   {true}, input, y)
            .enqueue();

        const Tensor plain = normalised(norm, x, scale, bias);
        EXPECT_TRUE(close_to(y.activation(), run_reference(Relu{}, {&plain}), 1e-4));
        Statistics moved = batch_statistics(x);
        const float unbias = static_cast<float>(rows.length) / static_cast<float>(rows.length - 1);
        for (float& value : moved.mean.values) value = 1.5F + value / 4;
        for (float& value : moved.variance.values) value = 3 + value * unbias / 4;
        EXPECT_TRUE(close_to(mean.constant(), moved.mean));
        EXPECT_TRUE(close_to(variance.constant(), moved.variance));
    }
}

TEST_P(Layers, BatchNormGradientPassesTheNumericalCheck) {
    const BatchNorm norm{0.1F};
    for (const Shape& shape : norm_sizes) {
        for (const int form : {0, 1, 2, 3}) {
            const bool relu = form % 2 == 1;
            const bool adds = form / 2 == 1;
            SCOPED_TRACE(fmt::format("{}, relu {}, residual {}", format_shape(shape), relu, adds));
            const Rows rows = channel_rows(shape);
            const Tensor x = noise(shape, random);
            const Tensor scale = noise({rows.count}, random, 2);
            const Tensor bias = noise({rows.count}, random, 0.2F);
            Tensor dy = noise(shape, random);
            const GuardedActivation input(device, x);
            const GuardedActivation gradient(device, dy);
            const Guarded dscale(device, scale.shape);
            const Guarded dbias(device, scale.shape);
            const BatchNormBuffers buffers{device.upload(scale.values), device.upload(bias.values),
                                           device.upload(bias.values), device.upload(bias.values),
                                           device.allocate(2 * rows.count)};
            const Tensor residual = adds ? noise(shape, random) : filled(shape, 0);
            const GuardedActivation other(device, residual);
            const Guarded output(device, shape);
            const Guarded dsum(device, shape);
            const AfterNorm after{relu, adds ? Buffer(other) : Buffer{}};
            batch_norm(device, rows, norm, buffers, after, input, output).enqueue();
            batch_norm_gradient(device, rows, buffers, after, input, output,
                                {gradient, dsum, gradient, dscale, dbias})
                .enqueue();

            // Near this point the ReLU is a fixed mask; differences across its kink would mean
            // nothing.
            const Tensor plain = normalised(norm, x, scale, bias);
            const Tensor y = run_reference(Binary{}, {&plain, &residual});
            for (std::size_t i = 0; relu && i < y.values.size(); ++i)
                dy.values[i] *= y.values[i] > 0 ? 1 : 0;
            EXPECT_TRUE(
                close_to(output.activation(), relu ? run_reference(Relu{}, {&y}) : y, 1e-4));
            if (relu && adds) {
                EXPECT_TRUE(close_to(dsum.activation(), dy, 0));
            }
            EXPECT_TRUE(
                passes_numerical_check(gradient.activation(), x, 0x1p-7F, [&](const Tensor& moved) {
                    return dot(normalised(norm, moved, scale, bias), dy);
                }));
            EXPECT_TRUE(passes_numerical_check(
                dscale.constant(), scale, 0.5F,
                [&](const Tensor& moved) { return dot(normalised(norm, x, moved, bias), dy); }));
            EXPECT_TRUE(passes_numerical_check(
                dbias.constant(), bias, 0.5F,
                [&](const Tensor& moved) { return dot(normalised(norm, x, scale, moved), dy); }));
        }
    }
}

TEST_P(Layers, ScaleShiftIsBatchNormWithFixedStatistics) {
    for (const Shape& shape : sizes) {
        const Tensor x = noise(shape, random);
        const Tensor scale = noise({shape[1]}, random);
        const Tensor shift = noise({shape[1]}, random);
        const Tensor zeros = filled({shape[1]}, 0);
        const Tensor ones = filled({shape[1]}, 1);
        const GuardedActivation input(device, x);
        const Guarded y(device, shape);
        scale_shift(device, channel_rows(shape), input, device.upload(scale.values),
                    device.upload(shift.values), false, y)
            .enqueue();
        EXPECT_TRUE(close_to(y.activation(),
                             run_reference(BatchNorm{0}, {&x, &scale, &shift, &zeros, &ones})));
    }
}

TEST_P(Layers, ReluMatchesTheReferenceAndPassesTheNumericalCheck) {
    for (const Shape& shape : sizes) {
        Tensor x = noise(shape, random);
        for (float& value : x.values) value += std::copysign(0.25F, value);
        const Tensor dy = noise(shape, random);
        const GuardedActivation input(device, x);
        const GuardedActivation gradient(device, dy);
        const Guarded y(device, shape);
        scale_shift(device, {1, element_count(shape)}, input, {}, {}, true, y).enqueue();
        relu_gradient(device, element_count(shape), y, gradient, gradient).enqueue();
        EXPECT_TRUE(close_to(y.activation(), run_reference(Relu{}, {&x}), 0));
        EXPECT_TRUE(passes_numerical_check(
            gradient.activation(), x, 0.125F,
            [&](const Tensor& moved) { return dot(run_reference(Relu{}, {&moved}), dy); }));
    }
}

TEST_P(Layers, ReshapeKeepsTheGraphsOrderAtEveryAxis) {
    for (const Shape& shape : sizes) {
        for (std::int64_t axis = 0; axis <= 4; ++axis) {
            const Tensor x = noise(shape, random);
            const Tensor expected = run_reference(Flatten{axis}, {&x});
            const GuardedActivation input(device, x);
            const Guarded y(device, expected.shape);
            reshape(device, shape, input, expected.shape, y).enqueue();
            EXPECT_EQ(y.activation(), expected);
            if (shares_buffer(Flatten{axis}, shape, expected.shape)) {
                EXPECT_EQ(read_activation(device, input, expected.shape), expected);
            }
        }
    }
}

double plain_cross_entropy(const Tensor& logits, const std::vector<std::int32_t>& labels) {
    const std::int64_t classes = logits.shape[1];
    double loss = 0;
    for (std::int64_t n = 0; n < logits.shape[0]; ++n) {
        if (labels[n] < 0) continue;
        double total = 0;
        for (std::int64_t c = 0; c < classes; ++c)
            total += std::exp(static_cast<double>(logits.values[n * classes + c]));
        loss += std::log(total) - logits.values[n * classes + labels[n]];
    }
    return loss / static_cast<double>(logits.shape[0]);
}

TEST_P(Layers, CrossEntropyMatchesArithmeticAndPassesTheNumericalCheck) {
    for (const Shape& shape : {Shape{1, 2}, Shape{17, 10}, Shape{131, 3}, Shape{4201, 2}}) {
        Tensor logits = noise(shape, random, 3);
        for (float& value : logits.values) value += 100;  // exp overflows a float at 89.
        std::vector<std::int32_t> labels(shape[0]);
        for (std::int32_t& label : labels)
            label = static_cast<std::int32_t>(random.below(shape[1]));
        for (std::size_t i = 3; i < labels.size(); i += 5) labels[i] = -1;
        const GuardedActivation input(device, logits);
        const Guarded gradient(device, shape);
        const Guarded loss(device, {loss_parts});
        const Buffer weight = device.upload(std::vector{1 / static_cast<float>(shape[0])});
        cross_entropy(device, channel_rows(shape), input, {device.upload(labels), weight, loss},
                      gradient)
            .enqueue();
        EXPECT_NEAR(dot(loss.constant(), filled({loss_parts}, 1)),
                    plain_cross_entropy(logits, labels), 1e-5);
        EXPECT_TRUE(passes_numerical_check(
            gradient.activation(), logits, 0x1p-6F,
            [&](const Tensor& moved) { return plain_cross_entropy(moved, labels); }));
    }
}

TEST_P(Layers, DistancesMatchArithmetic) {
    constexpr std::int64_t size = 1031;
    for (const bool absolute : {false, true}) {
        Tensor y = filled({size}, 1);
        y.values[0] = 4;
        y.values[size - 1] = -1;
        const GuardedConstant output(device, y);
        const GuardedConstant targets(device, filled({size}, 1));
        const Guarded gradient(device, {size});
        const Guarded loss(device, {loss_parts});
        distance_loss(device, size, absolute, output,
                      {targets, device.upload(std::vector{0.5F}), loss}, gradient)
            .enqueue();
        EXPECT_EQ(dot(loss.constant(), filled({loss_parts}, 1)), absolute ? 2.5 : 6.5);
        Tensor expected = filled({size}, 0);
        expected.values[0] = absolute ? 0.5F : 3;
        expected.values[size - 1] = absolute ? -0.5F : -2;
        EXPECT_EQ(gradient.constant(), expected);
    }
}

TEST_P(Layers, DropoutDropsItsShareByItsSeedAndLayerAlone) {
    constexpr std::int64_t size = 10007;
    const GuardedConstant x(device, filled({size}, 3));
    const auto dropped = [&](int seed, std::int64_t layer) {
        const Guarded y(device, {size});
        dropout(device, {size}, 0.25F, device.upload(std::vector{seed}), layer, x, y).enqueue();
        return y.constant();
    };
    const Tensor y = dropped(1, 0);
    EXPECT_NEAR(count_zeros(y), size / 4.0, 130);  // Three standard deviations.
    EXPECT_EQ(count_zeros(y) + std::ranges::count(y.values, 4.0F), size);
    EXPECT_EQ(dropped(1, 0), y);
    // Independent choices keep 9/16 in common.
    EXPECT_NEAR(dot(dropped(2, 0), y) / 16, size * 9 / 16.0, 150);
    EXPECT_NEAR(dot(dropped(1, 1), y) / 16, size * 9 / 16.0, 150);
}

/// Weight -2, gradient 3, moments 1 and 4; every second element is pruned.
struct UpdateCase {
    Update update;
    bool adam;
    float weight;
    float first;
};

TEST_P(Layers, UpdatesMatchArithmeticAndKeepPrunedWeightsAtZero) {
    const Update adam{0.5F, 0.5F, 0.75F, 0.5F, 0.25F, 0.5F, 0.25F, 1};
    const auto with_decay = [](Update update, float l2, float l1, bool decoupled) {
        update.l2 = l2;
        update.l1 = l1;
        update.decoupled = decoupled ? 1 : 0;
        return update;
    };
    const std::vector<UpdateCase> cases{
        {{.rate = 0.5F, .beta1 = 0.5F, .l2 = 0.25F}, false, -3.5F, 3},         // 0.5 + (3 - 0.5)
        {{.rate = 0.5F, .beta1 = 0.5F, .l1 = 0.25F}, false, -3.625F, 3.25F},   // 0.5 + (3 - 0.25)
        {{.rate = 0.5F, .beta1 = 0.5F, .nesterov = 1}, false, -4.375F, 3.5F},  // 3 + 3.5 / 2
        {with_decay(adam, 0.5F, 0, false), true, -2 - 0.5F * 3 / (4 + 1),
         1.5F},  // gradient 2, second moment 4
        {with_decay(adam, 0.5F, 0, true), true, -1.5F - 0.5F * 4 / (std::sqrt(21.0F) + 1), 2},
    };
    constexpr std::int64_t size = 16 * 67;
    const auto on_even = [](float value) {
        Tensor tensor = filled({size}, 0);
        for (std::int64_t i = 0; i < size; i += 2) tensor.values[i] = value;
        return tensor;
    };
    for (const UpdateCase& test : cases) {
        const GuardedConstant weights(device, filled({size}, -2));
        const GuardedConstant first(device, filled({size}, 1));
        const GuardedConstant second(device, filled({size}, 4));
        update_weights(
            device,
            {weights, device.upload(filled({size}, 3).values), device.upload(on_even(1).values),
             first, test.adam ? static_cast<const Buffer&>(second) : Buffer{}},
            test.update)
            .enqueue();
        EXPECT_TRUE(close_to(weights.constant(), on_even(test.weight), 1e-6));
        EXPECT_TRUE(close_to(first.constant(), on_even(test.first), 1e-6));
        EXPECT_EQ(count_zeros(weights.constant()), size / 2);
    }
}

}  // namespace
}  // namespace espalier
