// What is written passes ONNX's checker, and comes back.
#include <algorithm>
#include <bit>

#include "graph/ports.h"
#include "graph/reference/reference.h"
#include "tests/formats/onnx/random_graphs.h"
#include "tests/formats/onnx/round_trip.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

/// The network in expansions_v1.onnx, which has every form of expansion but the global median.
Graph network_of_expansions() {
    GraphBuilder net({1, 3, 20, 20}, 1);
    net.conv("conv", 7, {uniform_window(2, 3)}, false)
        .add("3x3", MedianPool{uniform_window(2, 3, 2, 1)})
        .add("2x5", MedianPool{{{2, 5}, {1, 1}, {2, 1}, {0, 2}, {1, 2}}, Border::reflect})
        .add("6x6", MedianPool{uniform_window(2, 6, 1, 2), Border::zero, Ties::spread})
        .add("1x1", MedianPool{uniform_window(2, 1)});
    Graph graph = net.finish();
    std::vector<float>& weights = graph.constants.at("conv.weight").values;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        weights[i] = i % 19 == 0 ? static_cast<float>(i) + 1 : 0;
    }
    return graph;
}

class EveryEncoding : public ::testing::TestWithParam<Encoding> {};

TEST_P(EveryEncoding, GivesRandomNetworksBack) {
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        SCOPED_TRACE(seed);
        const Graph graph = random_network(seed);
        EXPECT_TRUE(round_trip(graph, GetParam()) == graph);
        EXPECT_LE(bytes_in(graph, GetParam()), bytes_in(graph, Encoding::dense));
    }
}

TEST_P(EveryEncoding, LeavesWeightsWithoutZerosDense) {
    const Graph graph = reference_network();
    EXPECT_TRUE(serialize_onnx(graph, {GetParam()}) == serialize_onnx(graph));
}

TEST_P(EveryEncoding, GivesAnAllZeroWeightBack) {
    Graph graph = reference_network();
    graph.constants.at("conv2.weight") = filled({32, 16, 3, 3}, 0);
    EXPECT_TRUE(round_trip(graph, GetParam()) == graph);
}

TEST_P(EveryEncoding, RefusesEveryTruncation) {
    Graph graph = network_of_expansions();
    graph.metadata["scale"] = "0.5";
    const std::string bytes = serialize_onnx(graph, {GetParam()});
    for (std::size_t length = 0; length < bytes.size(); ++length) {
        ASSERT_THAT(error_of([&] {
                        parse_onnx({bytes.data(), length}, "cut.onnx");
                    }),
                    AllOf(HasSubstr("cut.onnx"), HasSubstr("cut short")))
            << length;
    }
}

TEST_P(EveryEncoding, RefusesACorruptFileOrReadsAValidGraph) {
    const std::string bytes = serialize_onnx(network_of_expansions(), {GetParam()});
    Random random(1);
    int refused = 0;
    for (int attempt = 0; attempt < 500; ++attempt) {
        std::string corrupt = bytes;
        corrupt[random.below(std::ssize(bytes))] = static_cast<char>(random.below(256));
        Graph graph;
        try {
            graph = parse_onnx(corrupt, "corrupt.onnx");
        } catch (const InputError&) {
            ++refused;
            continue;
        }
        const std::string rewritten = serialize_onnx(graph);
        EXPECT_TRUE(serialize_onnx(parse_onnx(rewritten, "again.onnx")) == rewritten) << attempt;
    }
    EXPECT_GT(refused, 250);
}

INSTANTIATE_TEST_SUITE_P(Onnx, EveryEncoding,
                         ::testing::Values(Encoding::dense, Encoding::sparse, Encoding::packed),
                         [](const auto& test) {
                             return std::string(encoding_names.of(test.param));
                         });

TEST(RoundTrip, AnyGraphOfAnyOperatorsComesBackAsItWas) {
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
        const Graph graph = RandomGraph(seed).graph;
        SCOPED_TRACE(seed);
        Graph back;
        EXPECT_NO_THROW(back = round_trip(graph));
        EXPECT_TRUE(back == graph);
    }
}

TEST(RoundTrip, AnyGraphComputesTheSameWhenSimplifiedAsAForeignOne) {
    int simplified = 0;
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
        SCOPED_TRACE(seed);
        const Graph graph = RandomGraph(seed).graph;
        std::string bytes = serialize_onnx(graph);
        bytes.replace(bytes.find("espalier"), 8, "stranger");
        Graph back;
        try {
            back = parse_onnx(bytes, "model.onnx", {.inputs = native_input_shapes(graph)});
        } catch (const InputError& error) {
            EXPECT_THAT(error.what(), HasSubstr("align_corners"));
            continue;
        }
        Random random(seed);
        std::vector<Tensor> inputs;
        for (const Input& input : graph.inputs) inputs.push_back(noise(input.shape, random));
        const std::vector<Tensor> expected = run_reference(graph, inputs);
        const std::vector<Tensor> actual = run_reference(back, inputs);
        EXPECT_EQ(back.outputs, graph.outputs);
        for (std::size_t i = 0; i < expected.size(); ++i)
            EXPECT_TRUE(close_to(actual.at(i), expected[i], 1e-4));
        const auto is_moved = [](const Node& node) { return node.outputs[0].ends_with(".moved"); };
        simplified += std::ranges::any_of(back.nodes, is_moved) ? 1 : 0;
    }
    EXPECT_GT(simplified, 50);
}

TEST(RoundTrip, DenseKeepsEveryBitOfAWeight) {
    const std::vector<std::uint32_t> patterns{0x80000000, 0x00000001, 0x7fa00001, 0xff800000};
    Graph graph = reference_network();
    for (const char* name : {"conv1.weight", "linear1.weight", "linear1.bias"}) {
        for (std::size_t i = 0; i < patterns.size(); ++i) {
            graph.constants.at(name).values[i] = std::bit_cast<float>(patterns[i]);
        }
        const Tensor back = round_trip(graph).constants.at(name);
        for (std::size_t i = 0; i < patterns.size(); ++i) {
            EXPECT_EQ(std::bit_cast<std::uint32_t>(back.values[i]), patterns[i]) << name;
        }
    }
}

TEST(RoundTrip, KeepsFreeSizesAndSeveralInputs) {
    Graph graph = reference_network();
    graph.inputs = {{"input", {1, 1, free_size, 40}}, {"other", {4, 5}}};
    graph.nodes.push_back({"side", Relu{}, {"other"}, {"side"}});
    graph.outputs.emplace_back("side");
    EXPECT_TRUE(round_trip(graph) == graph);
}

TEST(RoundTrip, FilesWithVersion1ExpansionsStillOpen) {
    EXPECT_TRUE(read_onnx(TEST_FOLDER "/expansions_v1.onnx") == network_of_expansions());
    EXPECT_TRUE(read_onnx(TEST_FOLDER "/global_median_v1.onnx").nodes.at(0).op ==
                Operator{GlobalMedianPool{Ties::spread}});
}

TEST(RoundTrip, AFileWithVersion1SurroundingsStillOpens) {
    const Graph graph = read_onnx(TEST_FOLDER "/surroundings_v1.onnx");
    EXPECT_TRUE(port_type(graph, "x") == (PortType{PortType::uint8, 0.5F, 100}));
    EXPECT_EQ(port_type(graph, "best").element, PortType::float16);
    EXPECT_THAT(graph.constants.at("head.weight").values, ::testing::ElementsAre(0.25F, -0.5F));
    EXPECT_EQ(graph.outputs, std::vector<std::string>{"g"});
    ASSERT_TRUE(graph.tail);
    EXPECT_THAT(describe_tail(graph), AllOf(HasSubstr("TopK"), HasSubstr("'places'")));
    EXPECT_EQ(maker_of(graph, "c")->alias, "conv1");
    EXPECT_TRUE(round_trip(graph) == graph);
}

TEST(Serialize, RefusesWhatCouldNotBeReadBack) {
    GraphBuilder net({1, 1, 5000}, 1);
    const Graph wide = net.add("median", MedianPool{uniform_window(1, 4097)}).finish();
    EXPECT_THAT(error_of([&] { serialize_onnx(wide); }),
                AllOf(HasSubstr("'median'"), HasSubstr("limit of 4096")));

    Graph misfit = reference_network();
    misfit.constants.at("conv2.weight") = filled({32, 5, 3, 3}, 1);
    EXPECT_THAT(error_of([&] { serialize_onnx(misfit); }), HasSubstr("'conv2'"));
}

}  // namespace
}  // namespace espalier
