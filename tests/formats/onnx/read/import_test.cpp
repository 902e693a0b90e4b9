// The graphs that come of files that Espalier did not write.
#include "graph/reference/reference.h"
#include "tests/formats/onnx/protos.h"

namespace espalier {
namespace {

TEST(Import, TheBatchBecomesOneAndOtherOpenSizesFree) {
    const Graph graph = load(model_of(R"((float[8,3,H,5] a, float[N,2] b) => (float[N,2] y)
                                         { y = Relu(b) })"));
    EXPECT_THAT(graph.inputs, ElementsAre(Input{"a", {1, 3, free_size, 5}}, Input{"b", {1, 2}}));
}

TEST(Import, NodesGetUniqueNamesAndGivenOnesWin) {
    ModelProto model = model_of(R"((float[1,2] x) => (float[1,2] y)
        { a = Relu(x) b = Relu(a) c = Relu(b) d = Relu(c) y = Relu(d) })");
    for (const int i : {1, 2}) model.mutable_graph()->mutable_node(i)->set_name("relu1");
    model.mutable_graph()->mutable_node(3)->set_name("relu1_2");
    EXPECT_THAT(layers_of(load(model)), ElementsAre("relu1_3 Relu", "relu1 Relu", "relu1_4 Relu",
                                                    "relu1_2 Relu", "relu5 Relu"));
}

TEST(Import, EachNodeGetsItsOwnCopyOfAConstant) {
    const Graph graph = load(model_of(R"((float[1,2] x) => (float[1,2] y) <float[2] k = {3, 4}> {
        alias = Identity(k)
        list = Constant <value_floats = [3.0, 4.0]> ()
        y = BatchNormalization(x, k, k, alias, list) })"));
    ASSERT_EQ(graph.nodes.size(), 1);
    EXPECT_THAT(graph.nodes[0].inputs, ElementsAre("x", "k", "k_2", "alias", "list"));
    for (const auto& constant : graph.constants) {
        EXPECT_THAT(constant.second.values, ElementsAre(3, 4));
    }
}

TEST(Import, ConvNeedsNoKernelShapeAndMayHaveAnEmptyBias) {
    ModelProto model = model_of(R"((float[1,1,4] x) => (float[1,1,3] y) <float[1,1,2] w = {1, 10}>
                                   { y = Conv <auto_pad = "VALID"> (x, w) })");
    first_node(model, "Conv").add_input("");
    EXPECT_THAT(run_reference(load(model), {{{1, 1, 4}, {1, 2, 3, 4}}})[0].values,
                ElementsAre(21, 32, 43));
}

TEST(Import, GemmFoldsItsFactorsIntoItsConstants) {
    const Graph graph = load(model_of(R"((float[1,2] x) => (float[1,3] y)
        <float[2,3] w = {1, 2, 3, 4, 5, 6}, float[1] c = {8}>
        { y = Gemm <alpha = 2.0, beta = 0.5> (x, w, c) })"));
    EXPECT_EQ(graph.constants.at("w"), (Tensor{{3, 2}, {2, 8, 4, 10, 6, 12}}));
    EXPECT_EQ(graph.constants.at("c"), (Tensor{{3}, {4, 4, 4}}));
}

ModelProto reshape_to(const std::string& batch, const std::string& target) {
    return model_of(
        fmt::format("(float[{},3,4,4] x) => (float[N,M] y) <int64[2] s = {{{}}}>"
                    "{{ y = Reshape(x, s) }}",
                    batch, target));
}

TEST(Import, ReshapeIsFlattenOnlyWhenItKeepsTheBatch) {
    for (const char* target : {"5, 48", "-1, 48", "5, -1", "0, -1"}) {
        EXPECT_THAT(layers_of(load(reshape_to("5", target))), ElementsAre("reshape1 Flatten"));
    }
    EXPECT_TRUE(load(reshape_to("N", "-1, 16")).nodes[0].op == Operator(Reshape{{-1, 16}}));
    EXPECT_TRUE(load(reshape_to("N", "1, -1")).nodes[0].op == Operator(Reshape{{1, -1}}));
    EXPECT_THAT(refusal(reshape_to("N", "-1, -1")), HasSubstr("'reshape1'"));
}

TEST(Import, AFirstAxisThatIsNoBatchKeepsItsSize) {
    const auto input_of = [](const std::string& node) {
        return load(model_of("(float[2,3] x) => (float[2,3] y) <float[2,1] k = {1, 2}> { y = " +
                             node + "}"))
            .inputs[0]
            .shape;
    };
    EXPECT_THAT(input_of("Add(x, x)"), ElementsAre(1, 3));
    EXPECT_THAT(input_of("Add(x, k)"), ElementsAre(2, 3));
    EXPECT_THAT(input_of("ReduceMean <axes = [0]> (x)"), ElementsAre(2, 3));
}

TEST(Import, OnlyAConstantWithOneValueAChannelBecomesABias) {
    const auto layers_with = [](const std::string& shape) {
        return layers_of(
            load(model_of("(float[1,1,2] x) => (float[1,2,2] y) <float[2,1,1] w = {1, 2}, float[" +
                          shape + "] k = {3, 4}> { c = Conv(x, w) y = Add(k, c) }")));
    };
    EXPECT_THAT(layers_with("2,1"), ElementsAre("conv1 Conv"));
    EXPECT_THAT(layers_with("2"), ElementsAre("conv1 Conv", "add1 Add"));
}

TEST(Import, FreeSidesThatMustDifferAreFoundOrGiven) {
    const ModelProto model = model_of(R"((float[N,1,H,W] x) => (float[N,1] y)
        <float[1,1] one = {1}> { f = Flatten(x) s = Constant <value_ints = [1, 6]> ()
        w = Expand(one, s) y = Gemm <transB = 1> (f, w) })");
    EXPECT_THAT(run_reference(load(model), {filled({1, 1, 2, 3}, 2)})[0].values, ElementsAre(12));
    const auto given = [&](const Shape& shape) {
        return parse_onnx(model.SerializeAsString(), "net.onnx", {.inputs = {shape}});
    };
    EXPECT_THAT(given({8, 1, 3, 2}).inputs[0].shape, ElementsAre(1, 1, 3, 2));
    EXPECT_THAT(error_of([&] { given({1, 1, 3, 3}); }), HasSubstr("rows of 6 features"));
    EXPECT_THAT(error_of([&] { given({1, 3, 3}); }), HasSubstr("it has 4 axes"));
}

TEST(Import, ASizeThatFoldingNeedsIsAskedForAndThenHeld) {
    const ModelProto model = model_of(R"((float[N,1,W] x) => (float[N,1,M] y)
        <int64[3] four = {1, 1, 4}, int64[3] none = {0, 0, 0}> { s = Shape(x) rest = Mod(s, four)
        pads = Concat <axis = 0> (none, rest) y = Pad(x, pads) })");
    EXPECT_THAT(refusal(model), AllOf(HasSubstr("Pad that depends on a free size: 'pad1'"),
                                      HasSubstr("--shape"), HasSubstr("model.input")));
    const Graph graph = parse_onnx(model.SerializeAsString(), "net.onnx", {.inputs = {{1, 1, 3}}});
    EXPECT_THAT(run_reference(graph, {filled({1, 1, 3}, 1)})[0].values,
                ElementsAre(1, 1, 1, 0, 0, 0));
    EXPECT_THAT(error_of([&] {
                    run_reference(graph, {filled({1, 1, 5}, 1)});
                }),
                HasSubstr("x.fixed_size2"));
    EXPECT_EQ(declared(written(graph).graph().input(0)), "batch,1,3,");
}

TEST(Import, ReduceMeanIsAGlobalPoolOnlyOverAllSpatialAxes) {
    const auto mean = [](const std::string& node) {
        return model_of(
            "(float[1,3,H,W] x) => (float[1,3] y) <int64[2] axes = {-1, -2}> { y = " + node + " }");
    };
    EXPECT_THAT(layers_of(load(mean("ReduceMean(x, axes)"))),
                ElementsAre("reducemean1 GlobalAveragePool"));
    EXPECT_THAT(layers_of(load(mean("ReduceMean <axes = [2, 3], keepdims = 0> (x)"))),
                ElementsAre("reducemean1.pool GlobalAveragePool", "reducemean1 Flatten"));
    for (const char* node : {"ReduceMean <axes = [1, 2]> (x)", "ReduceMean(x)"})
        EXPECT_THAT(layers_of(load(mean(node))), ElementsAre("reducemean1 ReduceMean"));
}

}  // namespace
}  // namespace espalier
