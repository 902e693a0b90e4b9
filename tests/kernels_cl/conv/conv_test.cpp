#include "kernels_cl/train/conv/conv.h"

#include "engine/weighted.h"
#include "graph/reference/reference.h"
#include "tests/kernels_cl/harness.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

struct Case {
    Conv conv;
    Shape input;
    std::int64_t outputs;

    Shape weight() const {
        Shape shape{outputs, input[1] / conv.groups};
        for (const std::int64_t side : conv.window.kernel) shape.push_back(side);
        return shape;
    }
    ConvShape shape() const { return conv_shape(conv, input, weight()); }
    std::string label() const { return format_shape(input) + " * " + format_shape(weight()); }
};

/// Each window is a compile, and sizes are free: so few windows, each at several sizes.
std::vector<Case> awkward_cases() {
    const Window same = uniform_window(2, 3, 1, 1);
    const Window halving = uniform_window(2, 3, 2, 1);
    std::vector<Case> cases{
        {{same}, {3, 5, 7, 7}, 11},
        {{same}, {2, 1, 3, 17}, 9},       // one past a vector
        {{same}, {67, 5, 1, 1}, 5},       // planes of one pixel
        {{same}, {1, 37, 5, 13}, 7},      // several chunks
        {{same}, {3, 5, 17, 23}, 5},      // several slices
        {{same, 2}, {2, 10, 11, 3}, 14},  // groups
        {{same, 5}, {2, 5, 6, 7}, 5},     // depthwise
        {{same, 3}, {1, 3, 5, 37}, 3},
        {{halving, 7}, {2, 7, 9, 69}, 7},
        {{{{2, 3}, {2, 3}, {3, 2}, {4, 0}, {0, 5}}, 3}, {2, 3, 6, 53}, 3},
        {{uniform_window(2, 1)}, {1, 37, 1, 1}, 7},  // dot products
        {{halving}, {2, 3, 9, 37}, 10},
        {{halving, 3}, {5, 6, 8, 8}, 15},
        {{uniform_window(2, 3)}, {1, 6, 3, 3}, 6},  // the input is the filter's size
        {{uniform_window(2, 1)}, {2, 13, 5, 7}, 19},
        {{{{2, 3}, {1, 1}, {3, 2}, {4, 0}, {0, 5}}},
         {2, 5, 6, 9},
         5},                                            // dilated; padding wider than the window
        {{{{3}, {2}, {19}, {0}, {0}}}, {2, 3, 44}, 5},  // too dilated for phases
        {{{{5}, {3}, {1}, {1}, {2}}}, {3, 2, 71}, 6},   // 1-D
    };
    Random random(11);
    for (int i = 0; i < 4; ++i) {
        cases.push_back(
            {{i % 2 == 0 ? same : halving},
             {2 + random.below(2), 5 + random.below(3), 9 + random.below(4), 13 + random.below(22)},
             5 + random.below(9)});
    }
    return cases;
}

struct Gradients {
    Tensor dx;
    Tensor dw;
};

Gradients plain_gradients(const Case& test, const Tensor& x, const Tensor& w, const Tensor& dy) {
    const auto axes = place_window(test.conv.window, x.shape);
    const std::int64_t positions = plane_size(dy.shape);
    const std::int64_t plane = plane_size(x.shape);
    const std::int64_t inputs = w.shape[1];
    Gradients sums{filled(x.shape, 0), filled(w.shape, 0)};
    for (std::int64_t i = 0; i < std::ssize(dy.values); ++i) {
        const auto sources = window_sources(axes, i % positions);
        const std::int64_t m = i / positions % test.outputs;
        const std::int64_t first_plane = i / positions / test.outputs * x.shape[1] +
                                         m / (test.outputs / test.conv.groups) * inputs;
        for (std::int64_t c = 0; c < inputs; ++c) {
            for (std::int64_t tap = 0; tap < std::ssize(sources); ++tap) {
                if (sources[tap] < 0) continue;
                const std::int64_t at_x = (first_plane + c) * plane + sources[tap];
                const std::int64_t at_w = (m * inputs + c) * std::ssize(sources) + tap;
                sums.dx.values[at_x] += dy.values[i] * w.values[at_w];
                sums.dw.values[at_w] += dy.values[i] * x.values[at_x];
            }
        }
    }
    return sums;
}

class Convolution : public InBothShapes {
protected:
    /// From weights in ONNX's order.
    Launch dense(const ConvShape& shape, const Buffer& x, const Buffer& weights,
                 const Epilogue& epilogue, const Buffer& y) {
        return conv_forward(device, shape, x, weights, epilogue, y);
    }
};
RUN_IN_BOTH_SHAPES(Convolution);

TEST_P(Convolution, DenseMatchesTheReferenceOnAwkwardShapes) {
    for (const Case& test : awkward_cases()) {
        SCOPED_TRACE(test.label());
        const Tensor x = noise(test.input, random);
        const Tensor w = noise(test.weight(), random);
        const Tensor b = noise({test.outputs}, random);
        const Tensor plain = run_reference(test.conv, {&x, &w});
        const Tensor biased = run_reference(test.conv, {&x, &w, &b});
        const GuardedActivation input(device, x);
        const GuardedConstant weights(device, w);
        const GuardedConstant bias(device, b);
        const Guarded y(device, plain.shape);
        dense(test.shape(), input, weights, {}, y).enqueue();
        EXPECT_TRUE(close_to(y.activation(), plain));
        dense(test.shape(), input, weights, {bias, true}, y).enqueue();
        EXPECT_TRUE(close_to(y.activation(), run_reference(Relu{}, {&biased})));

        const GuardedActivation residual(device, biased);
        const Tensor sum = run_reference(Binary{}, {&plain, &biased});
        dense(test.shape(), input, weights, {.residual = residual}, y).enqueue();
        EXPECT_TRUE(close_to(y.activation(), sum));
        device.conv({test.shape(), {}, input, pack_for(device, test.shape(), w.values, {}), {}, y})
            .enqueue();
        EXPECT_TRUE(close_to(y.activation(), plain));
    }
}

TEST_P(Convolution, ADepthwiseLayerWithAStrideOfTwoIsRightAtEveryEdge) {
    if (!device.wide()) GTEST_SKIP() << "only the wide shape loads it in pairs";
    for (const std::int64_t pad : {0, 1, 2, 3}) {
        for (const std::int64_t width : {4, 37, 38}) {
            const Case test{{uniform_window(2, 3, 2, pad), 3}, {2, 3, 9, width}, 3};
            SCOPED_TRACE(fmt::format("{}, padded by {}", test.label(), pad));
            const Tensor x = noise(test.input, random);
            const Tensor w = noise(test.weight(), random);
            const Tensor expected = run_reference(test.conv, {&x, &w});
            const GuardedActivation input(device, x);
            const GuardedConstant weights(device, w);
            const Guarded y(device, expected.shape);
            dense(test.shape(), input, weights, {}, y).enqueue();
            EXPECT_TRUE(close_to(y.activation(), expected));
        }
    }
}

TEST_P(Convolution, ADspFetchesItsBands) {
    if (device.wide()) GTEST_SKIP() << "a DSP has the vector shape";
    DeviceInfo info = device.info();
    info.type = DeviceType::accelerator;
    info.local_bytes = 16 << 10;
    OpenClEngine dsp(info);
    std::vector<Case> cases = awkward_cases();
    cases.push_back({{uniform_window(2, 1)}, {1, 45, 9, 31}, 6});         // more copies than events
    cases.push_back({{uniform_window(2, 3, 1, 1)}, {1, 2, 3, 2100}, 2});  // rows too long to fetch
    for (const Case& test : cases) {
        SCOPED_TRACE(test.label());
        const Tensor x = noise(test.input, random);
        const Tensor w = noise(test.weight(), random);
        const Tensor expected = run_reference(test.conv, {&x, &w});
        const GuardedActivation input(dsp, x);
        const Guarded y(dsp, expected.shape);
        dsp.conv({test.shape(), {}, input, pack_for(dsp, test.shape(), w.values, {}), {}, y})
            .enqueue();
        EXPECT_TRUE(close_to(y.activation(), expected));
    }
}

TEST_P(Convolution, SparseMatchesTheReferenceFromNoZerosToAll) {
    for (const Case& test : awkward_cases()) {
        for (const std::int64_t rows : {1, 4}) {
            const Tensor x = noise(test.input, random);
            const Tensor b = noise({test.outputs}, random);
            const GuardedActivation input(device, x);
            const GuardedConstant bias(device, b);
            Tensor w = noise(test.weight(), random);
            for (const double zeros : {0.0, 0.8, 1.0}) {
                SCOPED_TRACE(fmt::format("{}, rows {}, zeros {}", test.label(), rows, zeros));
                zero_at_random(w, zeros, random, rows);
                const Tensor expected = run_reference(test.conv, {&x, &w, &b});
                const Guarded y(device, expected.shape);
                const ConvSchedule schedule{sparse_kernel(rows)};
                device
                    .conv({test.shape(),
                           schedule,
                           input,
                           pack_for(device, test.shape(), w.values, schedule),
                           {bias},
                           y})
                    .enqueue();
                EXPECT_TRUE(close_to(y.activation(), expected));
            }
        }
    }
}

TEST_P(Convolution, AnyScheduleGivesTheSameResults) {
    std::vector<ConvSchedule> schedules{{ConvKernel::dense, Tile{2, 5}},
                                        {ConvKernel::sparse, Tile{1, 2}}};
    if (device.wide()) {
        schedules = {{ConvKernel::dense, Tile{4, 3}, WorkGroup{8, 8}},
                     {ConvKernel::sparse, Tile{1, 2}, WorkGroup{16, 4}},
                     {ConvKernel::sparse_block4, {}, WorkGroup{32, 2}}};
    }
    for (const Case& test : awkward_cases()) {
        if (test.conv.window.dilation != Shape{1, 1} || test.conv.window.pad_begin[0] == 0)
            continue;
        const Tensor x = noise(test.input, random);
        const Tensor b = noise({test.outputs}, random);
        Tensor w = noise(test.weight(), random);
        zero_at_random(w, 0.5, random);
        const Tensor expected = run_reference(test.conv, {&x, &w, &b});
        const GuardedActivation input(device, x);
        const GuardedConstant bias(device, b);
        for (const ConvSchedule& schedule : schedules) {
            SCOPED_TRACE(fmt::format("{}, {}", test.label(), kernel_name(schedule.kernel)));
            ASSERT_TRUE(can_run(device.info(), schedule));
            const Guarded y(device, expected.shape);
            device
                .conv({test.shape(),
                       schedule,
                       input,
                       pack_for(device, test.shape(), w.values, schedule),
                       {bias},
                       y})
                .enqueue();
            EXPECT_TRUE(close_to(y.activation(), expected));
        }
    }
}

TEST_P(Convolution, NanReachesOnlyTheWindowsThatHoldIt) {
    const Case test = awkward_cases()[0];
    Tensor x = noise(test.input, random);
    x.values[6] = x.values[48] = NAN;  // Row ends, which lie next to padding in memory.
    const Tensor w = noise(test.weight(), random);
    const Tensor sums = run_reference(test.conv, {&x, &w});
    const GuardedActivation input(device, x);
    const Guarded y(device, sums.shape);
    dense(test.shape(), input, device.upload(w.values), {.relu = true}, y).enqueue();
    EXPECT_TRUE(close_to(y.activation(), run_reference(Relu{}, {&sums})));
}

/// Those, and the strides and sizes that only the backward passes tell apart.
std::vector<Case> training_cases() {
    std::vector<Case> cases = awkward_cases();
    cases.insert(
        cases.end(),
        {{{uniform_window(2, 1, 2)}, {2, 5, 7, 18}, 6},            // most inputs reach no output
         {{uniform_window(2, 2, 2)}, {3, 5, 7, 9}, 6},             // nor do the last row and column
         {{uniform_window(2, 3, 2, 1), 2}, {5, 6, 31, 30}, 10}});  // in bands, with no zeros
    return cases;
}

class TrainingConvolution : public InBothShapes {
protected:
    /// The gradients of pruned weights may be anything, and come back as 0.
    Gradients expect_right_passes(const Case& test, const Tensor& x, const Tensor& w,
                                  const Tensor& dy, const ConvOptions& options) {
        const Tensor b = noise({test.outputs}, random);
        const Tensor sums = run_reference(test.conv, {&x, &w, &b});
        const GuardedActivation input(device, x);
        const GuardedActivation gradient(device, dy);
        const GuardedConstant weights(device, w);
        const Guarded y(device, sums.shape);
        const Guarded dx(device, x.shape);
        const Guarded dw(device, w.shape);
        const ConvShape shape = test.shape();
        kernels.clear();
        for (const Launch& launch :
             {conv_forward(device, shape, input, weights, {device.upload(b.values), true}, y,
                           options),
              conv_input_gradient(device, shape, gradient, weights, dx, options),
              conv_weight_gradient(device, shape, input, gradient, dw, options)}) {
            launch.enqueue();
            kernels.push_back(launch.name);
        }
        Gradients got{dx.activation(), dw.constant()};
        Gradients expected = plain_gradients(test, x, w, dy);
        for (std::size_t i = 0; i < options.live.size(); ++i) {
            if (options.live[i] == 0) got.dw.values[i] = expected.dw.values[i] = 0;
        }
        EXPECT_TRUE(close_to(y.activation(), run_reference(Relu{}, {&sums})));
        EXPECT_TRUE(close_to(got.dx, expected.dx));
        EXPECT_TRUE(close_to(got.dw, expected.dw));
        return got;
    }

    /// Of the last three passes.
    std::vector<std::string> kernels;
};
RUN_IN_BOTH_SHAPES(TrainingConvolution);

TEST_P(TrainingConvolution, AllThreePassesMatchPlainLoopsAndTheNumericalCheck) {
    for (const Case& test : training_cases()) {
        SCOPED_TRACE(test.label());
        const Tensor x = noise(test.input, random);
        const Tensor w = noise(test.weight(), random);
        const Tensor dy = noise(run_reference(test.conv, {&x, &w}).shape, random);
        const Gradients got = expect_right_passes(test, x, w, dy, {});
        EXPECT_TRUE(passes_numerical_check(got.dx, x, 0.5F, [&](const Tensor& moved) {
            return dot(run_reference(test.conv, {&moved, &w}), dy);
        }));
        EXPECT_TRUE(passes_numerical_check(got.dw, w, 0.5F, [&](const Tensor& moved) {
            return dot(run_reference(test.conv, {&x, &moved}), dy);
        }));
    }
}

TEST_P(TrainingConvolution, TheMethodThatTuningNamesRunsAndIsRight) {
    for (const Case& test : training_cases()) {
        SCOPED_TRACE(test.label());
        TrainingTuning tuning;
        std::vector<ConvMethod> named;
        for (const Pass pass : conv_passes) {
            named.push_back(methods_for(test.shape(), pass).back());
            tuning.methods[work_name(test.shape(), pass)] = named.back();
        }
        const Tensor x = noise(test.input, random);
        const Tensor w = noise(test.weight(), random);
        const Tensor dy = noise(run_reference(test.conv, {&x, &w}).shape, random);
        expect_right_passes(test, x, w, dy, {.tuning = &tuning});
        for (std::size_t i = 0; i < named.size(); ++i)
            EXPECT_EQ(kernels[i] == "gemm", named[i] == ConvMethod::library);
    }
}

TEST_P(TrainingConvolution, SkippingPrunedWeightsGivesTheMaskedDenseResults) {
    if (device.wide()) GTEST_SKIP() << "only the vector shape skips zeros";
    for (const Case& test : training_cases()) {
        for (const std::int64_t rows : {1, 4}) {
            const Tensor x = noise(test.input, random);
            Tensor w = noise(test.weight(), random);
            const Tensor dy = noise(run_reference(test.conv, {&x, &w}).shape, random);
            for (const double zeros : {0.9, 1.0}) {
                SCOPED_TRACE(fmt::format("{}, rows {}, zeros {}", test.label(), rows, zeros));
                zero_at_random(w, zeros, random, rows);
                std::vector<std::uint8_t> live;
                for (const float value : w.values) live.push_back(value != 0 ? 1 : 0);
                expect_right_passes(test, x, w, dy, {live});
                if (test.conv.groups > 1 || test.shape().weights() < 400) continue;
                EXPECT_THAT(kernels, ::testing::Each(::testing::StartsWith("sparse")));
            }
        }
    }
}

TEST_P(TrainingConvolution, ServesLinearLayers) {
    for (const std::int64_t batch : {1, 67}) {
        const Tensor x = noise({batch, 131}, random);
        const Tensor w = noise({7, 131}, random);
        const Tensor dy = noise({batch, 7}, random);
        const ConvShape shape = linear_shape(x.shape, w.shape);
        const GuardedActivation input(device, x);
        const GuardedActivation gradient(device, dy);
        const GuardedConstant weights(device, w);
        const Guarded y(device, dy.shape);
        const Guarded dx(device, x.shape);
        const Guarded dw(device, w.shape);
        conv_forward(device, shape, input, weights, {}, y).enqueue();
        conv_input_gradient(device, shape, gradient, weights, dx).enqueue();
        conv_weight_gradient(device, shape, input, gradient, dw).enqueue();
        EXPECT_TRUE(close_to(y.activation(), run_reference(Linear{}, {&x, &w})));
        EXPECT_TRUE(passes_numerical_check(dx.activation(), x, 0.5F, [&](const Tensor& moved) {
            return dot(run_reference(Linear{}, {&moved, &w}), dy);
        }));
        EXPECT_TRUE(passes_numerical_check(dw.constant(), w, 0.5F, [&](const Tensor& moved) {
            return dot(run_reference(Linear{}, {&x, &moved}), dy);
        }));
    }
}

}  // namespace
}  // namespace espalier
