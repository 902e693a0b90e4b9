// Random windows on each instruction set: against the reference, between canaries, and to the same
// bits on one thread and on several.
#include <cstring>
#include <set>

#include "engine/conv/winograd.h"
#include "engine/weighted.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "kernels_cpu/native_engine.h"
#include "runtime/session.h"
#include "tests/support/guarded.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

class NativeKernels : public ::testing::TestWithParam<InstructionSet> {
protected:
    NativeEngine alone{1, GetParam()};
    NativeEngine several{3, GetParam()};
    Random random{19};

    std::int64_t from(std::int64_t low, std::int64_t high) {
        return low + random.below(high - low + 1);
    }

    Window any_window(std::int64_t most_kernel) {
        Window window = uniform_window(2, 1);
        for (const int axis : {0, 1}) {
            window.kernel[axis] = from(1, most_kernel);
            window.stride[axis] = from(0, 1) == 0 ? 1 : from(2, 3);
            window.dilation[axis] = from(0, 3) == 0 ? 2 : 1;
            window.pad_begin[axis] = from(0, window.kernel[axis] - 1);
            window.pad_end[axis] = from(0, window.kernel[axis] - 1);
        }
        return window;
    }

    Shape input_for(const Window& window, std::int64_t channels) {
        const auto side = [&](int axis, std::int64_t more) {
            return (window.kernel[axis] - 1) * window.dilation[axis] + from(1, more);
        };
        return {from(1, 2), channels, side(0, 20), side(1, 45)};
    }

    /// `launch` takes an engine, the input and the output.
    void expect_on_both(const Tensor& x, const Tensor& expected, const auto& launch) {
        std::vector<Tensor> results;
        for (Engine* engine : {&alone, &several}) {
            const GuardedActivation input(*engine, x);
            const Guarded y(*engine, expected.shape);
            launch(*engine, input, y).enqueue();
            results.push_back(y.activation());
        }
        EXPECT_TRUE(close_to(results[0], expected));
        EXPECT_EQ(std::memcmp(results[0].values.data(), results[1].values.data(),
                              results[0].values.size() * sizeof(float)),
                  0);
    }

    void expect_convolution(const Conv& conv, const Shape& input, std::int64_t outputs,
                            ConvKernel kernel) {
        const Tensor x = noise(input, random);
        Tensor w =
            noise({outputs, input[1] / conv.groups, conv.window.kernel[0], conv.window.kernel[1]},
                  random);
        SCOPED_TRACE(format_shape(input) + " * " + format_shape(w.shape));
        // As in a trained layer, the sums are about as large as the inputs.
        const double fan_in = static_cast<double>(w.values.size()) / static_cast<double>(outputs);
        for (float& weight : w.values) weight /= static_cast<float>(std::sqrt(fan_in));
        if (kernel != ConvKernel::dense) zero_at_random(w, 0.7, random, block_rows(kernel));
        const Tensor bias = noise({outputs}, random);
        Tensor expected = run_reference(conv, {&x, &w, &bias});
        const Tensor residual = noise(expected.shape, random);
        const ConvShape shape = conv_shape(conv, input, w.shape);
        const bool may_pool = !runs_depthwise(shape) && conv.window.dilation == Shape{1, 1} &&
                              std::min(expected.shape[2], expected.shape[3]) > 1;
        const std::int64_t ending = from(0, may_pool ? 3 : 2);
        const Unary activation =
            ending == 1 ? Unary{Unary::clip, -0.5F, 1} : Unary{Unary::hard_swish};
        if (ending == 1 || ending == 2) {
            expected = run_reference(Binary{}, {&expected, &residual});
            expected = run_reference(activation, {&expected});
        }
        if (ending == 3) expected = run_reference(MaxPool{uniform_window(2, 2, 2)}, {&expected});
        const bool relu = from(0, 1) == 1;
        if (relu) expected = run_reference(Relu{}, {&expected});
        expect_on_both(x, expected, [&](Engine& engine, const Buffer& in, const Buffer& y) {
            Epilogue epilogue{engine.upload(bias.values), relu};
            if (ending == 1 || ending == 2) {
                epilogue.residual = engine.allocate(std::ssize(residual.values));
                write_activation(engine, epilogue.residual, residual);
                epilogue.activation = activation;
            }
            return engine.conv({shape,
                                {kernel},
                                in,
                                pack_for(engine, shape, w.values, {kernel}),
                                epilogue,
                                y,
                                {.max_pool = ending == 3}});
        });
    }

    void expect_pool(const auto& op, const Tensor& x) {
        SCOPED_TRACE(format_shape(x.shape) + " under " + format_shape(op.window.kernel));
        expect_on_both(x, run_reference(op, {&x}),
                       [&](Engine& engine, const Buffer& in, const Buffer& y) {
                           return engine.pool(pool_shape(op, x.shape), in, y, {});
                       });
    }
};
INSTANTIATE_TEST_SUITE_P(, NativeKernels, ::testing::ValuesIn(instruction_sets()),
                         [](const auto& row) { return std::string(row.param.name); });

TEST_P(NativeKernels, ConvolveDenseSparseAndDepthwise) {
    for (int trial = 0; trial < 160; ++trial) {
        const bool depthwise = trial % 4 == 3;
        const Conv conv{trial % 5 == 0 ? uniform_window(2, 1) : any_window(5),
                        from(1, depthwise ? 19 : 2)};
        const std::int64_t inputs = depthwise ? 1 : from(1, trial % 5 == 0 ? 200 : 24);
        expect_convolution(conv, input_for(conv.window, inputs * conv.groups),
                           (depthwise ? 1 : from(1, 19)) * conv.groups,
                           std::array{ConvKernel::sparse, ConvKernel::sparse_block4,
                                      ConvKernel::dense, ConvKernel::dense}[trial % 4]);
    }
}

TEST_P(NativeKernels, ConvolveInPairsOfRowsOverSeveralSetsAndChunks) {
    for (int trial = 0; trial < 24; ++trial) {
        const Conv conv{
            uniform_window(2, trial % 2 == 0 ? 1 : 3, trial % 3 == 2 ? 2 : 1, trial % 2)};
        expect_convolution(conv, input_for(conv.window, from(1, trial % 2 == 0 ? 400 : 50)),
                           from(17, 70), ConvKernel::sparse);
    }
    const Conv huge{uniform_window(2, 182)};
    expect_convolution(huge, {1, 1, 183, 184}, 3, ConvKernel::sparse);
}

TEST_P(NativeKernels, FilterInPlaceAloneAndBeforeAPointwiseLayer) {
    for (int trial = 0; trial < 64; ++trial) {
        const std::int64_t side = trial % 2 == 0 ? 3 : 5;
        Conv conv{uniform_window(2, side, 1 + trial / 2 % 2), from(2, trial % 3 == 0 ? 150 : 9)};
        conv.window.pad_begin = {from(0, side), from(0, side)};
        conv.window.pad_end = {from(0, side), from(0, side)};
        const Shape input = input_for(conv.window, conv.groups);
        expect_convolution(conv, input, conv.groups, ConvKernel::dense);
        Graph graph =
            GraphBuilder(input, trial)
                .conv("filter", conv.groups, conv)
                .add("swish", trial % 8 < 4 ? Unary{Unary::hard_swish} : Unary{Unary::clip, 0, 1})
                .conv("mix", from(1, 40), {uniform_window(2, 1)})
                .finish();
        zero_at_random(graph.constants.at("mix.weight"), trial % 5 < 2 ? 0 : 0.9, random);
        const std::vector inputs{noise(input, random)};
        const Tensor y = Session(alone, graph).run(inputs)[0];
        EXPECT_TRUE(close_to(y, run_reference(graph, inputs)[0])) << trial;
        EXPECT_EQ(y.values, Session(several, graph).run(inputs)[0].values) << trial;
    }
}

TEST_P(NativeKernels, ConvolveByWinogradsMethodAtBothSides) {
    std::set<std::int64_t> sides;
    for (int trial = 0; trial < 60; ++trial) {
        Conv conv{any_window(1), from(1, 2)};
        conv.window.kernel = {3, 3};
        conv.window.stride = {1, 1};
        conv.window.pad_begin = {from(0, 3), from(0, 3)};
        conv.window.pad_end = {from(0, 2), from(0, 2)};
        const std::int64_t inputs = from(27, 50);
        const std::int64_t outputs = trial % 2 == 0 ? from(26, 32) : from(55, 66);
        Shape input = input_for(conv.window, inputs * conv.groups);
        if (trial % 3 == 0) input = {1, input[1], from(5, 7), from(5, 7)};
        sides.insert(winograd_side(alone.info(),
                                   conv_shape(conv, input, {outputs * conv.groups, inputs, 3, 3})));
        expect_convolution(conv, input, outputs * conv.groups, ConvKernel::dense);
    }
    EXPECT_THAT(sides, ::testing::IsSupersetOf({2, 4}));
}

TEST_P(NativeKernels, PoolMaximaAndAverages) {
    for (int trial = 0; trial < 80; ++trial) {
        Window window = any_window(5);
        window.ceil_mode = trial % 2 == 1;
        Tensor x = noise(input_for(window, from(1, 9)), random);
        if (trial % 3 == 0) x.values[random.below(std::ssize(x.values))] = NAN;
        expect_pool(MaxPool{window}, x);
        expect_pool(AveragePool{window, trial % 4 < 2}, x);
    }
}

TEST_P(NativeKernels, FindMediansOfAnyWindowWithTiesAndNan) {
    for (int trial = 0; trial < 120; ++trial) {
        const std::int64_t side = 3 + 2 * (trial / 4 % 8);
        const Window window = trial % 4 == 0 ? uniform_window(2, side, 1, side / 2)
                                             : any_window(trial % 4 == 1 ? 22 : 8);
        Tensor x = noise(input_for(window, from(1, 2)), random);
        for (float& value : x.values) value = trial % 5 == 0 ? std::round(4 * value) : value;
        if (trial % 7 == 0) x.values[random.below(std::ssize(x.values))] = -NAN;
        expect_pool(MedianPool{window, static_cast<Border>(trial % 3)}, x);
    }
}

TEST_P(NativeKernels, FindMediansOfSmallSquaresAtAnyStride) {
    for (int trial = 0; trial < 24; ++trial) {
        const Window window =
            uniform_window(2, 2 + trial % 4, 1 + trial / 4 % 3, 1, 1 + trial / 12);
        expect_pool(MedianPool{window}, noise(input_for(window, 2), random));
    }
}

TEST_P(NativeKernels, FindMediansOfWindowsThatHardlyOverlap) {
    for (int trial = 0; trial < 40; ++trial) {
        Window window = any_window(9);
        window.stride = {from(1, 9), from(3, 12)};
        Shape input = input_for(window, 1);
        input[3] *= from(1, 12);
        expect_pool(MedianPool{window, static_cast<Border>(trial % 3)}, noise(input, random));
    }
}

TEST_P(NativeKernels, AWidelyDilatedMedianNeedsLittleMemory) {
    alone.take_peak_bytes();
    expect_pool(MedianPool{uniform_window(2, 3, 1, 4000, 4000)}, noise({1, 1, 8, 8}, random));
    EXPECT_LT(alone.take_peak_bytes(), 100'000);
}

TEST_P(NativeKernels, TuningHoldsAtAnyNumberOfThreads) {
    EXPECT_EQ(tuning_name(alone.info()), tuning_name(several.info()));
}

TEST_P(NativeKernels, SpreadTransposedWindows) {
    for (int trial = 0; trial < 60; ++trial) {
        const std::int64_t channels = from(2, 5);
        const ConvTranspose op{any_window(4), trial % 2 == 0 ? channels : 1, {0, 0}};
        const Graph graph = GraphBuilder(input_for(op.window, channels), trial)
                                .deconv("deconv", channels, op)
                                .finish();
        const std::vector inputs{noise(graph.inputs[0].shape, random)};
        const Tensor y = Session(alone, graph).run(inputs)[0];
        EXPECT_TRUE(close_to(y, run_reference(graph, inputs)[0])) << trial;
        EXPECT_EQ(y.values, Session(several, graph).run(inputs)[0].values) << trial;
    }
}

TEST_P(NativeKernels, EachFunctionIsRightToItsOwnSizeOverAWideRange) {
    Tensor x{{2001}};
    for (int i = -1000; i <= 1000; ++i)
        x.values.push_back(std::copysign(std::pow(1.014F, std::abs(i)) * 7e-5F, i));
    for (const auto function :
         {Unary::exp, Unary::sigmoid, Unary::tanh, Unary::mish, Unary::softplus}) {
        const Tensor expected = run_reference(Unary{function}, {&x});
        const GuardedActivation input(alone, x);
        const Guarded y(alone, x.shape);
        alone.elementwise(Unary{function}, {flat(input, 2001)}, flat(y, 2001)).enqueue();
        const Tensor actual = y.activation();
        for (std::size_t i = 0; i < x.values.size(); ++i) {
            ASSERT_NEAR(actual.values[i], expected.values[i], 3e-6 * std::abs(expected.values[i]))
                << type_name(Unary{function}) << " of " << x.values[i];
        }
    }
}

}  // namespace
}  // namespace espalier
