// The integer kernels of each instruction set give the reference's very bytes.
#include <set>

#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "kernels_cpu/native_engine.h"
#include "runtime/integers/random_network.h"
#include "runtime/pack/checked_session.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

TEST(IntegerKernels, RandomNetworksAreExactOnEverySetAndNumberOfThreads) {
    std::vector<std::unique_ptr<NativeEngine>> engines;
    for (const InstructionSet& set : instruction_sets()) {
        for (const int threads : {1, 3})
            engines.push_back(std::make_unique<NativeEngine>(threads, set));
    }
    std::set<std::string> kernels;
    for (int seed = 0; seed < 300; ++seed) {
        const auto [graph, input] = random_int8_network(seed);
        const std::vector<Tensor> expected = run_reference(graph, {input});
        for (const auto& engine : engines) {
            Session session(*engine, graph, {.skip_zeros = seed % 7 != 0});
            std::vector<Tensor> outputs = session.run({filled(input.shape, 0)});
            session.run({input}, outputs);
            std::string ran;
            std::vector<std::string> reasons;
            for (const LayerTime& layer : session.profile()) {
                ran += ' ' + *kernels.insert(layer.kernel).first;
                if (!layer.is_int8() && !layer.kernel.starts_with("to_"))
                    reasons.push_back(layer.floats_because.value_or("none"));
            }
            EXPECT_EQ(std::ranges::count(reasons, "none"), 0) << seed << ran;
            // The model's last activation may have no rounding.
            const LayerTime last = session.profile().back();
            if (reasons.size() > (last.floats_because ? 1U : 0U)) {
                EXPECT_EQ(reasons[0], "a window sees only padding") << seed << ran;
            }
            ASSERT_TRUE(outputs == expected)
                << "seed " << seed << ", " << engine->info().driver << ':' << ran << ", off by "
                << relative_error(outputs[0], expected[0]);
        }
    }
    EXPECT_THAT(kernels,
                ::testing::IsSupersetOf({"int8_dense", "int8_sparse_1x4", "int8_sparse_4x4",
                                         "int8_depthwise", "int8_add", "int8_table", "int8_copy",
                                         "int8_max_pool", "int8_average", "int8_median",
                                         "int8_blend", "int8_move", "to_int8", "to_floats"}));
}

/// A linear layer between two grids, with a scale of 1/2 for its weights.
Graph rounded_linear(std::int64_t inputs, const std::vector<float>& levels,
                     const ByteGrid& output) {
    GraphBuilder builder({1, inputs}, 1);
    builder.add("in", ByteGrid{1, 0}.rounding())
        .linear("linear", std::ssize(levels) / inputs, false);
    std::ranges::transform(levels, builder.constant(0).values.begin(),
                           [](float level) { return level / 2; });
    Graph graph = builder.add("out", output.rounding()).finish();
    graph.scales["linear.weight"] = {0.5F};
    return graph;
}

void expect_everywhere(const Graph& graph, const Tensor& input,
                       const std::vector<float>& expected) {
    EXPECT_EQ(run_reference(graph, {input})[0].values, expected);
    for (const InstructionSet& set : instruction_sets()) {
        NativeEngine engine(1, set);
        EXPECT_EQ(Session(engine, graph).run({input})[0].values, expected) << set.name;
    }
}

TEST(IntegerKernels, ATieGoesToTheEvenLevelWhateverTheZeroPoint) {
    expect_everywhere(rounded_linear(1, {1, 3, 5, -1, -3}, {1, 7}), {{1, 1}, {1}},
                      {0, 2, 2, 0, -2});
}

TEST(IntegerKernels, AnAveragePoolRoundsTheMeanOfWhatItCounts) {
    for (const bool count_padding : {false, true}) {
        Graph graph = GraphBuilder({1, 1, 3}, 1)
                          .add("a", ByteGrid{1, 9}.rounding())
                          .conv("same", 1, {uniform_window(1, 1)}, false)
                          .add("b", ByteGrid{1, 20}.rounding())
                          .add("pool", AveragePool{uniform_window(1, 2, 1, 1), count_padding})
                          .add("c", ByteGrid{1, 30}.rounding())
                          .finish();
        graph.constants.at("same.weight").values = graph.scales["same.weight"] = {1};
        expect_everywhere(
            graph, {{1, 1, 3}, {-6, 11, 20}},
            count_padding ? std::vector<float>{-3, 2, 16, 10} : std::vector<float>{-6, 2, 16, 20});
    }
}

TEST(IntegerKernels, ANanCountsAsZero) {
    expect_everywhere(rounded_linear(2, {2, 2}, {1, 0}), {{1, 2}, {NAN, 5}}, {5});
}

TEST(IntegerKernels, TheLargestProductsDoNotSaturate) {
    // 64 * 255 * 127 / 2 is 126.5 times 8,192 and a little more, and with -128 it is 127.5 times.
    std::vector<float> levels(64, 127);
    levels.resize(128, -128);
    expect_everywhere(rounded_linear(64, levels, {8192, 128}), filled({1, 64}, 255),
                      {127 * 8192, -128 * 8192});
}

TEST(IntegerKernels, QuartetsAreExactOverSeveralChunksAndWithSplitWords) {
    Random random(4);
    for (const std::int64_t side : {7, 19}) {
        Graph graph = GraphBuilder({1, 200, side, side}, 1)
                          .add("in", ByteGrid{0.02F, 100}.rounding())
                          .conv("conv", 22, {uniform_window(2, 3, 1, 1)}, false)
                          .add("out", ByteGrid{0.5F, 128}.rounding())
                          .finish();
        std::vector<float>& weights = graph.constants.at("conv.weight").values;
        for (std::size_t i = 0; i < weights.size(); ++i) {
            const bool live = Random(i / 36 * 9 + i % 9).below(2) == 0;
            weights[i] = 0x1p-7F * static_cast<float>(live ? random.below(side == 7 ? 255 : 132) -
                                                                 (side == 7 ? 127 : 3)
                                                           : 0);
        }
        graph.scales["conv.weight"] = {0x1p-7F};
        const Tensor x = noise(graph.inputs[0].shape, random);
        expect_everywhere(graph, x, run_reference(graph, {x})[0].values);
    }
}

TEST(IntegerKernels, ALayerWhoseSumsCouldOverflowStaysInFloats) {
    constexpr std::int64_t inputs = 67'000;
    NativeEngine engine(1);
    Session session(engine, rounded_linear(inputs, std::vector<float>(inputs, 127), {0x1p24F, 0}));
    EXPECT_THAT(session.run({filled({1, inputs}, 255)})[0].values, ElementsAre(65 * 0x1p24F));
    EXPECT_THAT(session.profile(), ::testing::Contains(::testing::Field(
                                       &LayerTime::floats_because, "its sums could pass 32 bits")));
}

TEST(IntegerKernels, LayersInFloatsAmongThemPassTheCheckWhateverTheirTiesDo) {
    const auto on = [](float scale) { return ByteGrid{scale, 128}.rounding(); };
    Graph graph = GraphBuilder({1, 8, 24, 24}, 1)
                      .add("a", on(0.05F))
                      .conv("first", 8, {uniform_window(2, 1)}, false)
                      .batch_norm("norm", {0})
                      .add("b", on(0.05F))
                      .add("most", GlobalMaxPool{})
                      .join("broadcast", Binary{}, {"b", "most"})
                      .add("c", on(0.1F))
                      .conv("second", 8, {uniform_window(2, 1)}, false)
                      .add("d", on(0.2F))
                      .add("average", AveragePool{uniform_window(2, 2, 1, 0, 2)})
                      .add("e", on(0.2F))
                      .finish();
    Random random(3);
    for (const char* weight : {"first.weight", "second.weight"}) {
        for (float& value : graph.constants.at(weight).values)
            value = 0.1F * static_cast<float>(random.below(21) - 10);
        graph.scales[weight] = {0.1F};
    }
    NativeEngine engine(1);
    CheckedSession checked(engine, {graph, {make_test_case(graph, {{1, 8, 24, 24}})}});
    const TestCase& test = checked.tests()[0];
    EXPECT_LE(checked.check(test, {checked.session().run(test_inputs(test))}).error,
              reference_tolerance);
    EXPECT_EQ(std::ranges::count(checked.session().profile(), "int8_dense", &LayerTime::kernel), 2);
    std::map<std::string, std::string> reasons;
    for (const LayerTime& layer : checked.session().profile()) {
        if (layer.floats_because) reasons[layer.name] = *layer.floats_because;
    }
    EXPECT_THAT(reasons, ElementsAre(::testing::Pair("b", "what reads it is in floats"),
                                     ::testing::Pair("most", "its input is in floats"),
                                     ::testing::Pair("norm", "its input is in floats")));
}

TEST(IntegerKernels, APackComesBackWholeAndPassesItsCheckByEquality) {
    NativeEngine engine(2);
    for (int seed = 0; seed < 40; ++seed) {
        const auto [graph, input] = random_int8_network(seed);
        const Pack pack =
            parse_pack(serialize_pack({graph, {make_test_case(graph, {input.shape})}}));
        ASSERT_TRUE(pack.graph == graph) << seed;
        CheckedSession checked(engine, pack);
        const TestCase& test = checked.tests()[0];
        std::vector<Tensor> outputs = checked.session().run(test_inputs(test));
        EXPECT_LE(checked.check(test, {outputs}).error, test.digests.empty() ? 0 : 1e-6) << seed;
        if (checked.session().is_exact() && test.digests.empty()) {
            outputs[0].values[0] += 1e-6F * std::abs(outputs[0].values[0]) + 1e-9F;
            EXPECT_FALSE(checked.check(test, {outputs}).passes()) << seed;
        }
        outputs[0].values[0] +=
            0.01F * std::max(1.0F, std::abs(std::ranges::max(outputs[0].values, {},
                                                             [](float v) { return std::abs(v); })));
        EXPECT_GT(checked.check(test, {outputs}).error, 0.005) << seed;
    }
}

}  // namespace
}  // namespace espalier
