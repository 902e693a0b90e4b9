// What is written comes back, passes ONNX's checker, and is as small as promised.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "formats/onnx.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

Graph round_trip(const Graph& graph, Encoding encoding = Encoding::dense) {
    const std::string bytes = serialize_onnx(graph, {encoding});
    check_onnx(bytes);
    return parse_onnx(bytes, "model.onnx");
}

std::size_t bytes_in(const Graph& graph, Encoding encoding) {
    return serialize_onnx(graph, {encoding}).size();
}

Window random_window(std::size_t rank, Random& random, std::int64_t largest) {
    Window window;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t kernel = 1 + random.below(largest);
        window.kernel.push_back(kernel);
        window.stride.push_back(1 + random.below(3));
        window.dilation.push_back(1 + random.below(2));
        window.pad_begin.push_back(random.below(kernel));
        window.pad_end.push_back(random.below(kernel));
    }
    return window;
}

void add_random_layer(GraphBuilder& net, const std::string& name, Random& random) {
    const std::size_t rank = net.shape().size() - 2;
    Window window = random_window(rank, random, 3);
    if (random.below(4) == 0) {
        window.auto_pad = random.below(2) == 0 ? AutoPad::same_upper : AutoPad::same_lower;
        window.pad_begin = window.pad_end = Shape(rank, 0);
    }
    Window pool = window;
    pool.ceil_mode = random.below(2) == 0;
    switch (random.below(8)) {
        case 0:
            net.add(name, MaxPool{pool});
            break;
        case 1:
            net.add(name, AveragePool{pool, random.below(2) == 0});
            break;
        case 2:
            net.add(name,
                    MedianPool{random_window(rank, random, 7), static_cast<Border>(random.below(3)),
                               static_cast<Ties>(random.below(2))});
            break;
        case 3:
            net.batch_norm(name, {random.uniform(1e-6F, 1e-2F), random.uniform(0, 1)});
            break;
        case 4:
            net.add(name, random.below(2) == 0 ? Operator{Relu{}} : Operator{Identity{}});
            break;
        default:
            net.conv(name, 2 + 2 * random.below(12), {window, 1 + random.below(2)},
                     random.below(2) == 0);
    }
}

Graph random_network(std::uint64_t seed) {
    Random random(seed);
    Shape input{1, 6};
    for (std::int64_t axes = 1 + random.below(3); axes > 0; --axes) {
        input.push_back(9 + random.below(12));
    }
    GraphBuilder net(input, seed);
    net.add("first", Identity{});
    for (int layer = 0; layer < 5; ++layer) {
        try {
            add_random_layer(net, fmt::format("_{}", layer), random);
        } catch (const InputError&) {
            continue;  // The window is larger than what is left of the input.
        }
    }
    if (random.below(2) == 0) net.add("mean", GlobalAveragePool{});
    if (random.below(2) == 0) net.linear("linear", 1 + random.below(5), random.below(2) == 0);

    Graph graph = net.finish();
    randomize_batch_norm(graph, random);
    for (const Node& node : graph.nodes) {
        if (!has_weights(node)) continue;
        zero_at_random(graph.constants.at(weight_name(node)), random.uniform(0.3F, 1.1F), random);
    }
    if (random.below(2) == 0) graph.outputs.push_back(graph.nodes[0].outputs[0]);
    if (random.below(2) == 0) graph.metadata = {{"mean", "0.5, 0.25"}, {"empty", ""}};
    return graph;
}

/// Grows a graph of any operators, wired anyhow. Most tries do not fit, and are dropped.
class RandomGraph {
public:
    explicit RandomGraph(std::uint64_t seed) : random_(seed) {
        for (std::int64_t i = 0, count = 1 + random_.below(2); i < count; ++i) {
            Shape shape = list(1 + random_.below(4), 1, 6);
            shape[0] = 1 + random_.below(2);
            graph.inputs.push_back({fmt::format("_{}", i), shape});
            tensors_.emplace_back(graph.inputs.back().name, shape);
        }
        while (graph.nodes.size() < 12) {
            try {
                add_node();
            } catch (const InputError&) {
                continue;
            }
        }
        for (const Node& node : graph.nodes) {
            if (coin() || &node == &graph.nodes.back()) graph.outputs.push_back(node.outputs[0]);
        }
        random_.shuffle(graph.outputs);
    }

    Graph graph;

private:
    bool coin() { return random_.below(2) == 0; }
    float real() { return random_.uniform(0.1F, 0.9F); }

    Shape list(std::int64_t count, std::int64_t least, std::int64_t most) {
        Shape values(count);
        for (std::int64_t& value : values) value = least + random_.below(most - least + 1);
        return values;
    }

    template <class Enum>
    Enum one_of(std::int64_t count) {
        return static_cast<Enum>(random_.below(count));
    }

    Unary unary() {
        const auto function = one_of<Unary::Function>(8);
        if (function == Unary::clip) return {function, coin() ? -INFINITY : -real(), real()};
        if (function == Unary::hard_sigmoid) return {function, real(), real()};
        return {function, function == Unary::leaky_relu ? real() : 0};
    }

    Resize resize(std::int64_t rank) {
        Resize op{{},
                  {},
                  one_of<Resize::Mode>(2),
                  one_of<Resize::Coordinates>(4),
                  one_of<Resize::Rounding>(4)};
        if (coin()) op.sizes = list(rank, 0, 4);
        for (std::int64_t i = 0; op.sizes.empty() && i < rank; ++i)
            op.scales.push_back(coin() ? 1 : 2 * real());
        return op;
    }

    /// An operator for an input of shape `x`, and the shapes of its constants.
    std::pair<Operator, std::vector<Shape>> layer_for(const Shape& x) {
        const std::int64_t rank = std::ssize(x);
        if (rank == 0) return {Unsqueeze{{0}}, {}};
        const std::int64_t axis = random_.below(2 * rank) - rank;
        const std::int64_t channels = x[rank > 1 ? 1 : 0];
        const Window window = random_window(std::max<std::int64_t>(rank - 2, 1), random_, 2);
        const std::int64_t groups = coin() ? 1 : channels;
        Shape filters{2 * groups, channels / groups};
        for (const std::int64_t side : window.kernel) filters.push_back(side);
        Shape per_channel(std::max<std::int64_t>(rank - 1, 1), 1);
        per_channel[0] = channels;
        Shape order(rank);
        std::iota(order.begin(), order.end(), 0);
        random_.shuffle(order);
        Shape spatial = order;
        std::erase_if(spatial, [](std::int64_t i) { return i < 2; });

        const std::vector<std::pair<Operator, std::vector<Shape>>> choices{
            {Conv{window, groups}, {filters}},
            {ConvTranspose{window, groups, list(std::ssize(window.kernel), 0, 1)},
             {filters, {2 * groups}}},
            {Linear{}, {{3, channels}}},
            {AveragePool{window, coin()}, {}},
            {MedianPool{window}, {}},
            {GlobalMaxPool{}, {}},
            {GlobalMedianPool{one_of<Ties>(2)}, {}},
            {unary(), {}},
            {Binary{one_of<Binary::Function>(7)}, {}},
            {Binary{coin() ? Binary::add : one_of<Binary::Function>(8)}, {per_channel}},
            {Dropout{real()}, {}},
            {Softmax{axis, coin()}, {}},
            {ReduceMean{coin() ? spatial : Shape{axis}, coin()}, {}},
            {ArgMax{axis, coin(), coin()}, {}},
            {Identity{}, {}},
            {Flatten{axis}, {}},
            {Reshape{{coin() ? 0 : x[0], -1}}, {}},
            {Squeeze{{axis}}, {}},
            {Unsqueeze{{axis}}, {}},
            {Slice{{{axis, random_.below(4) - 2, coin() ? INT64_MAX - 1 : -9, coin() ? 2 : -1}}},
             {}},
            {DepthToSpace{1 + random_.below(2), coin()}, {}},
            {Concat{axis}, {x}},
            {Pad{list(rank, -1, 1), list(rank, 0, 1), one_of<Border>(3), coin() ? 0 : real()}, {}},
            {resize(rank), {}}};
        if (random_.below(8) == 0) return {Transpose{order}, {}};
        return choices[random_.below(std::ssize(choices))];
    }

    void add_node() {
        const auto any_tensor = [&] {
            return tensors_[coin() ? tensors_.size() - 1 : random_.below(std::ssize(tensors_))];
        };
        const auto first = any_tensor();
        const auto [op, constants] = layer_for(first.second);
        const std::string name = fmt::format("layer{}", graph.nodes.size());
        Node node{name, op, {first.first}, {fmt::format("_{}", tensors_.size())}};
        std::vector<Shape> shapes{first.second};
        if (node.is<Binary>() && constants.empty()) {
            const auto second = any_tensor();
            node.inputs.push_back(second.first);
            shapes.push_back(second.second);
        }
        shapes.insert(shapes.end(), constants.begin(), constants.end());
        tensors_.emplace_back(node.outputs[0], output_shape(op, shapes));
        for (const Shape& shape : constants) {
            node.inputs.push_back(fmt::format("{}.{}", name, node.inputs.size()));
            graph.constants[node.inputs.back()] = noise(shape, random_);
        }
        graph.nodes.push_back(node);
    }

    Random random_;
    std::vector<std::pair<std::string, Shape>> tensors_;
};

Graph pruned_reference_network() {
    Graph graph = reference_network();
    Random random(1);
    for (const char* layer : {"conv2", "conv3", "conv4", "conv5"}) {
        zero_at_random(graph.constants.at(fmt::format("{}.weight", layer)), 0.8, random);
    }
    fold_batch_norm(graph);
    return graph;
}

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

TEST(Size, ATransposedConvolutionIsEncodedToo) {
    Graph graph = GraphBuilder({1, 16, 4, 4}, 1)
                      .deconv("up", 8, {uniform_window(2, 4, 2), 2, {0, 0}})
                      .finish();
    Random random(1);
    zero_at_random(graph.constants.at("up.weight"), 0.8, random);
    for (const Encoding encoding : {Encoding::sparse, Encoding::packed}) {
        EXPECT_LT(2 * bytes_in(graph, encoding), bytes_in(graph, Encoding::dense));
        EXPECT_TRUE(round_trip(graph, encoding) == graph);
    }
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

TEST(Size, ThePrunedReferenceNetworkShrinks) {
    const Graph graph = pruned_reference_network();
    const auto dense = static_cast<double>(bytes_in(graph, Encoding::dense));
    // A weight in five is left. It takes 4 bytes and an index of 2 or 3, or 5 bits of the mask.
    EXPECT_GT(dense / static_cast<double>(bytes_in(graph, Encoding::sparse)), 2.8);
    EXPECT_GT(dense / static_cast<double>(bytes_in(graph, Encoding::packed)), 3.8);
}

TEST(Size, AWeightIsEncodedAsSoonAsThatSavesAByte) {
    Graph graph = GraphBuilder({1, 20}, 1).linear("linear", 20).finish();
    const std::size_t dense = bytes_in(graph, Encoding::dense);
    for (const Encoding encoding : {Encoding::sparse, Encoding::packed}) {
        Graph pruned = graph;
        std::size_t before = dense;
        for (float& weight : pruned.constants.at("linear.weight").values) {
            weight = 0;
            const std::size_t now = bytes_in(pruned, encoding);
            ASSERT_LE(now, before);
            ASSERT_LE(before - now, 10) << "one weight more cannot save so much";
            before = now;
        }
        EXPECT_LT(before, dense / 2);
    }
}

TEST(Size, ALargeMedianGrowsWithItsSides) {
    const auto bytes_for = [](std::int64_t side) {
        GraphBuilder net({1, 1, 200, 200}, 1);
        return serialize_onnx(net.add("median", MedianPool{uniform_window(2, side)}).finish())
            .size();
    };
    EXPECT_LT(bytes_for(63), 3 * bytes_for(21) + 1000);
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
