#include "runtime/pack/pack.h"

#include "base/files.h"
#include "base/hash.h"
#include "graph/builder.h"
#include "graph/integer_layers.h"
#include "graph/reference/reference.h"
#include "runtime/pack/operators.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

/// Every operator, with no attribute at its default. It is what version_1.pack holds, so it must
/// not change.
Pack every_operator() {
    const Window window{{3, 2}, {1, 2}, {2, 1}, {2, 1}, {1, 0}};
    Window rounding = uniform_window(2, 2, 2);
    rounding.ceil_mode = true;
    Window automatic = uniform_window(2, 2);
    automatic.auto_pad = AutoPad::same_lower;
    Graph graph =
        GraphBuilder({1, 4, 7, 9}, 1)
            .conv("conv", 4, {window, 2})
            .batch_norm("norm", {0.01F, 0.5F})
            .add("relu", Relu{})
            .deconv("deconv", 4, {window, 2, {0, 1}})
            .prelu("prelu")
            .add("max", MaxPool{rounding})
            .add("average", AveragePool{automatic, true})
            .add("median", MedianPool{uniform_window(2, 3, 1, 1), Border::reflect, Ties::spread})
            .add("clip", Unary{Unary::clip, -1, 2})
            .add("dropout", Dropout{0.25F})
            .add("pad", Pad{{0, 0, 1, 0}, {0, 0, 0, 2}, Border::replicate, 3})
            .add("resize",
                 Resize{{1, 1, 2, 1.5F}, {}, Resize::linear, Resize::asymmetric, Resize::ceil})
            .add("slice", Slice{{{2, 1, -1, 2}, {3, 0, 4, 1}}})
            .add("spread", DepthToSpace{2, true})
            .add("transpose", Transpose{{0, 1, 3, 2}})
            .add("softmax", Softmax{-1, true})
            .add("most", GlobalMaxPool{})
            .from("softmax")
            .add("mean", GlobalAveragePool{})
            .join("concat", Concat{2}, {"most", "mean"})
            .add("squeeze", Squeeze{{3}})
            .add("unsqueeze", Unsqueeze{{1}})
            .add("reshape", Reshape{{0, -1, 1}})
            .add("flatten", Flatten{-2})
            .linear("linear", 3)
            .add("identity", Identity{})
            .from("softmax")
            .add("reduce", Reduce{{2}, false})
            .add("argmax", ArgMax{2, false, true})
            .join("sum", Binary{Binary::sub}, {"identity", "argmax"})
            .finish();
    Random random(1);
    zero_at_random(graph.constants.at("conv.weight"), 0.7, random);
    graph.metadata["key"] = "value";
    const TestCase test = make_test_case(graph, {{1, 4, 7, 9}});
    return {graph, {test}, {{"device", "conv", {1, 4, 7, 9}, {ConvKernel::sparse_block4}}}, 1234};
}

std::string pinned(const char* name) {
    return read_file(std::filesystem::path(__FILE__).parent_path().parent_path() / name);
}

std::string version_1() {
    return pinned("version_1.pack");
}

/// With its checksum put right.
std::string resealed(std::string bytes) {
    bytes.resize(bytes.size() - 8);
    const std::uint64_t checksum = hash_bytes(bytes);
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(checksum >> shift);
    return bytes;
}

TEST(Pack, EveryOperatorComesBackFromAnyAddress) {
    Pack pack = every_operator();
    // Those that came after version_1.pack was written.
    pack.graph.nodes.push_back({"middle", GlobalMedianPool{Ties::spread}, {"softmax"}, {"middle"}});
    const auto add = [&](const std::string& name, const Operator& op,
                         const std::vector<std::string>& inputs) {
        pack.graph.nodes.push_back({name, op, inputs, {name}, "once " + name});
    };
    pack.graph.constants["one"] = {{1}, {0.5F}};
    add("layer norm", LayerNorm{3, 0.25F}, {"middle", "one", "one"});
    add("instance norm", InstanceNorm{0.5F}, {"middle", "one", "one"});
    add("expand", Expand{{1, 1, 4, 4}}, {"middle"});
    add("product", MatMul{}, {"expand", "expand"});
    add("deep", SpaceToDepth{4}, {"product"});
    add("gather", Gather{1, {3, -1}}, {"deep"});
    add("total", Reduce{{1}, false, Reduce::sum}, {"gather"});
    add("largest", Reduce{{1}, true, Reduce::max}, {"gather"});
    EXPECT_TRUE(parse_pack(serialize_pack(pack)) == pack);
    EXPECT_TRUE(parse_pack(std::string_view(" " + serialize_pack(pack)).substr(1)) == pack);
    std::set<std::size_t> kinds;
    for (const Node& node : pack.graph.nodes) kinds.insert(node.op.index());
    EXPECT_EQ(kinds.size(), std::variant_size_v<Operator>);
}

TEST(Pack, ZerosOfEitherSignTakeLittleRoomAndKeepIt) {
    Graph graph = GraphBuilder({1, 333}, 1).linear("linear", 99).finish();
    std::vector<float>& weights = graph.constants.at("linear.weight").values;
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= i % 10 == 0 ? 1 : 0;
    const std::string bytes = serialize_pack({graph, {make_test_case(graph, {{1, 333}})}});
    EXPECT_LT(bytes.size(), weights.size() * sizeof(float) / 5);
    EXPECT_EQ(model_identity(parse_pack(bytes).graph), model_identity(graph));
}

TEST(Pack, Version1OpensWhole) {
    const Pack stored = parse_pack(version_1());
    const Pack expected = every_operator();
    EXPECT_TRUE(stored.graph == expected.graph);
    EXPECT_TRUE(stored.tuning == expected.tuning);
    EXPECT_EQ(stored.model_bytes, 1234);
    EXPECT_EQ(model_identity(stored.graph), "2653935bf03d7005");
    EXPECT_LT(reference_error(stored.graph, stored.tests.at(0)), 1e-6);
}

TEST(Pack, Version2OpensWithItsNoiseAndItsDigest) {
    const Pack stored = parse_pack(pinned("version_2.pack"));
    const TestCase& test = stored.tests.at(0);
    EXPECT_THAT(test.inputs.at(0).values, ElementsAre());
    EXPECT_EQ(test.digests.size(), 1);
    EXPECT_LT(reference_error(stored.graph, test), 1e-6);
}

TEST(Pack, Version3OpensWithItsBytes) {
    const Pack stored = parse_pack(pinned("version_3.pack"));
    EXPECT_EQ(find_integer_layers(stored.graph).layers.size(), 3);
    EXPECT_EQ(reference_error(stored.graph, stored.tests.at(0)), 0);
}

TEST(Pack, Int8WeightsTakeAByteEachAndTheirBlocksOfZerosABit) {
    Graph graph =
        GraphBuilder({1, 64, 3, 3}, 1).conv("conv", 64, {uniform_window(2, 3)}, false).finish();
    std::vector<float>& weights = graph.constants.at("conv.weight").values;
    for (std::size_t i = 0; i < weights.size(); ++i)
        weights[i] = (i / 36 + i % 9) % 5 == 0 ? 0.3F * static_cast<float>(1 + i % 100) : 0;
    graph.scales["conv.weight"] = {0.3F};
    const std::string bytes = serialize_pack({graph, {make_test_case(graph, {{1, 64, 3, 3}})}});
    EXPECT_LT(bytes.size(), weights.size() / 5 + weights.size() / 32 + 1500);
    EXPECT_TRUE(parse_pack(bytes).graph == graph);
}

TEST(Pack, AModelIsKnownByItsLayersAsWellAsItsWeights) {
    const auto identity = [](const Operator& op) {
        return model_identity(GraphBuilder({1, 7}, 1).linear("linear", 2).add("last", op).finish());
    };
    EXPECT_NE(identity(Unary{Unary::clip, 0, 6}), identity(Unary{Unary::clip, 0, 5}));
    EXPECT_NE(identity(Relu{}), identity(Identity{}));
    EXPECT_EQ(tuning_name({.name = "DSP", .compute_units = 2, .vector_width = 8}),
              "DSP (2 units, vector 8)");
}

TEST(Pack, TheNumbersOfChoicesNeverChange) {
    const auto number = [](const Operator& op, const char* name) {
        return store_operator(op).attributes.at(name).integers.at(0);
    };
    int next = 0;
    for (const char* type :
         {"LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Exp", "Sqrt"})
        EXPECT_EQ(number(Unary{Unary::types.parse(type)}, "function"), next++);
    next = 0;
    for (const char* type : {"Add", "Sub", "Mul", "Div", "Min", "Max", "Pow", "PRelu"})
        EXPECT_EQ(number(Binary{Binary::types.parse(type)}, "function"), next++);
}

TEST(Pack, AnyTruncationOrAlteredByteIsRefused) {
    const std::string whole = version_1();
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::string altered = whole;
        altered[at] ^= 1 << at % 8;
        ASSERT_THROW(parse_pack(altered), InputError) << at;
        ASSERT_THROW(parse_pack(whole.substr(0, at)), InputError) << at;
    }
    EXPECT_THROW(parse_pack(whole + '\0'), InputError);
}

TEST(Pack, DamageUnderARightChecksumIsRefusedOrHarmless) {
    const std::array versions{version_1(), pinned("version_3.pack")};
    Random random(2);
    int refused = 0;
    for (int trial = 0; trial < 6000; ++trial) {
        const std::string& whole = versions[trial % 2];
        std::string altered = whole;
        altered[random.below(std::ssize(whole))] = static_cast<char>(random.next());
        try {
            parse_pack(resealed(altered));
        } catch (const InputError&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 2000);
}

TEST(Pack, WhatALaterReleaseAddsIsRefusedByName) {
    EXPECT_THAT(error_of([] { restore_operator({"Attention"}); }), HasSubstr("'Attention'"));
    EXPECT_THAT(error_of([] {
                    restore_operator({"Relu", {{"ceiling", {{6}}}}});
                }),
                HasSubstr("'ceiling'"));
    EXPECT_THAT(error_of([] {
                    restore_operator({"Unary", {{"function", {{99}}}}});
                }),
                HasSubstr("'function'"));
}

TEST(Pack, ATestThatChecksNothingIsRefused) {
    Pack pack = every_operator();
    pack.tests[0].expected[0].values.clear();
    EXPECT_THAT(error_of([&] { parse_pack(serialize_pack(pack)); }), HasSubstr("nothing"));
    pack.tests[0].digests[0] = {};
    EXPECT_THAT(error_of([&] { parse_pack(serialize_pack(pack)); }), HasSubstr("nothing"));
    pack.tests[0].expected.clear();
    EXPECT_THAT(error_of([&] { parse_pack(serialize_pack(pack)); }), HasSubstr("outputs"));
    pack.tests.clear();
    EXPECT_THAT(error_of([&] { parse_pack(serialize_pack(pack)); }), HasSubstr("no test"));
}

TEST(Pack, AZeroTakesOneBit) {
    Graph graph = GraphBuilder({1, 400}, 1).linear("linear", 100).finish();
    Random random(1);
    zero_at_random(graph.constants.at("linear.weight"), 0.8, random);
    const auto zeros = static_cast<double>(count_zeros(graph.constants.at("linear.weight")));
    const double weight_bytes = 4 * (40'000 - zeros) + 40'000 / 8.0;
    const double other_values = 4 * (100 + 100);
    EXPECT_NEAR(serialize_pack({graph, {make_test_case(graph, {{1, 400}})}}).size(),
                weight_bytes + other_values, 700);
}

TEST(Pack, KeepsAWholeSchedule) {
    const Graph graph = GraphBuilder({1, 3}, 1).linear("linear", 2).finish();
    const Tuning tuning{
        {"GPU", "linear", {1, 3}, {ConvKernel::sparse, Tile{1, 2}, WorkGroup{32, 8}}}};
    EXPECT_TRUE(parse_pack(serialize_pack({graph, {make_test_case(graph, {Shape{1, 3}})}, tuning}))
                    .tuning == tuning);
}

}  // namespace
}  // namespace espalier
