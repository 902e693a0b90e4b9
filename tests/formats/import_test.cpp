// Files that Espalier did not write, or that were changed after it did.
#include <onnx/defs/parser.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/files.h"
#include "formats/onnx.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;
using onnx::ModelProto;
using onnx::NodeProto;
using onnx::TensorProto;

/// A model at the versions that PyTorch writes, from a graph in ONNX's text syntax.
ModelProto model_of(const std::string& graph) {
    ModelProto model;
    const std::string text = "<ir_version: 10, opset_import: [\"\" : 20]> model " + graph;
    const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
    EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
    return model;
}

ModelProto written(const Graph& graph, Encoding encoding = Encoding::dense) {
    ModelProto model;
    EXPECT_TRUE(model.ParseFromString(serialize_onnx(graph, {encoding})));
    return model;
}

Graph load(const ModelProto& model, const fs::path& path = "net.onnx") {
    return parse_onnx(model.SerializeAsString(), path);
}

std::string refusal(const ModelProto& model, const fs::path& path = "net.onnx") {
    return error_of([&] { load(model, path); });
}

NodeProto& first_node(ModelProto& model, const std::string& type) {
    for (NodeProto& node : *model.mutable_graph()->mutable_node()) {
        if (node.op_type() == type) return node;
    }
    throw std::runtime_error("no " + type);
}

TensorProto& initializer(ModelProto& model, const std::string& name) {
    for (TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
        if (tensor.name() == name) return tensor;
    }
    throw std::runtime_error("no " + name);
}

std::vector<std::string> layers_of(const Graph& graph) {
    std::vector<std::string> layers;
    layers.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        layers.push_back(fmt::format("{} {}", node.name, type_name(node.op)));
    }
    return layers;
}

std::string declared(const onnx::ValueInfoProto& port) {
    std::string text;
    for (const auto& axis : port.type().tensor_type().shape().dim()) {
        text += axis.has_dim_value() ? std::to_string(axis.dim_value()) : axis.dim_param();
        text += ',';
    }
    return text;
}

ModelProto small_gemm() {
    return model_of(R"((float[N,3] x) => (float[N,2] y) <float[2,3] w = {1, 0, 0, 0, 5, 6}>
                       { y = Gemm <transB = 1> (x, w) })");
}

const Tensor small_gemm_weight{{2, 3}, {1, 0, 0, 0, 5, 6}};

TEST(Declared, SizesAreFreeWhereTheNetworkAllows) {
    const ModelProto pooled = written(reference_network());
    EXPECT_EQ(pooled.ir_version(), 8);
    EXPECT_EQ(pooled.opset_import(0).version(), 17);
    EXPECT_EQ(declared(pooled.graph().input(0)), "batch,1,input_height,input_width,");
    EXPECT_EQ(declared(pooled.graph().output(0)), "batch,10,");

    GraphBuilder net({1, 3, 8, 8}, 1);
    net.add("pool", MaxPool{uniform_window(2, 8, 8)});
    EXPECT_EQ(declared(written(net.finish()).graph().output(0)), "batch,3,,,");
    EXPECT_EQ(declared(written(net.linear("linear", 2).finish()).graph().input(0)), "batch,3,8,8,");
}

TEST(Declared, AChannelsLastInputHasAFreeHeightAndWidth) {
    GraphBuilder net({1, 8, 8, 3}, 1);
    net.add("first", Transpose{{0, 3, 1, 2}}).conv("conv", 2, {uniform_window(2, 3)});
    EXPECT_EQ(declared(written(net.finish()).graph().input(0)),
              "batch,input_height,input_width,3,");
}

TEST(Declared, ASizeFixedByAnotherToolBeatsTheRecordedOne) {
    ModelProto model = written(reference_network());
    auto& type = *model.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type();
    type.mutable_shape()->mutable_dim(2)->set_dim_value(40);
    EXPECT_THAT(load(model).inputs[0].shape, ElementsAre(1, 1, 40, free_size));
}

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

TEST(Import, FoldingStopsAtItsLimits) {
    const auto folding = [](const std::string& nodes) {
        return refusal(
            model_of("(float[1,2] x) => (float[1,2] y) <int64[2] big = {30000, 30000}, "
                     "int64 zero = {0}, int64 one = {1}, int64 far = {1000000000}, int64[4] cube = "
                     "{1, 64, 64, 64}> {" +
                     nodes + " y = Add(x, k) }"));
    };
    EXPECT_THAT(folding("k = ConstantOfShape(big)"), HasSubstr("operations to fold"));
    EXPECT_THAT(folding("k = Expand(one, big)"), HasSubstr("by shape arithmetic"));
    EXPECT_THAT(folding("k = Range(zero, far, one)"), HasSubstr("by shape arithmetic"));
    EXPECT_THAT(folding("k = Range(zero, one, zero)"), HasSubstr("over the limit"));
    EXPECT_THAT(folding("k = Gather(big, far)"), HasSubstr("out of range"));
    EXPECT_THAT(folding("c = ConstantOfShape(cube) k = Conv <pads = [60, 60, 60, 60]> (c, c)"),
                HasSubstr("operations to fold"));
}

TEST(Import, RefusesNestingDeeperThanProtocolBuffersAllow) {
    ModelProto model = small_gemm();
    onnx::GraphProto* inner = model.mutable_graph();
    for (int depth = 0; depth < 40; ++depth)
        inner = inner->add_node()->add_attribute()->mutable_g();
    EXPECT_THAT(refusal(model), HasSubstr("not an ONNX model"));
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

ModelProto with_much_unsupported() {
    return model_of(R"((float[2,2] x) => (float[2,2] y, float[2,2] z) <float[2] k = {1, 2}> {
        z = Tanh(x) r = Relu(z) a = Erf(r) b = Erf(a) c = Resize <mode = "cubic"> (b, k, k)
        d = Gemm(c, c) e = Neg(d) f = Relu <slope = 1> (e)
        g, where = MaxPool <kernel_shape = [1]> (f) y = Conv(where) })");
}

TEST(Import, OneMessageListsAllThatIsUnsupportedAndACut) {
    ModelProto model = with_much_unsupported();
    first_node(model, "Conv").set_domain("com.vendor");
    EXPECT_THAT(refusal(model),
                AllOf(HasSubstr("net.onnx: "), HasSubstr("Erf: 'erf1' and 1 more"),
                      HasSubstr("Resize with mode 'cubic': 'resize1'"),
                      HasSubstr("not a constant: 'gemm1'"), HasSubstr("Neg whose"),
                      HasSubstr("attribute 'slope'"), HasSubstr("MaxPool whose output 1"),
                      HasSubstr("com.vendor.Conv"), HasSubstr("--outputs z --outputs r\n"),
                      HasSubstr(R"(model.outputs: ["z", "r"])")));
}

TEST(Import, ACutAtTensorsOrLayersIgnoresWhatFollows) {
    const auto cut = [](const std::vector<std::string>& outputs) {
        return parse_onnx(with_much_unsupported().SerializeAsString(), "net.onnx", {outputs, {}});
    };
    EXPECT_THAT(cut({"relu1", "z"}).outputs, ElementsAre("r", "z"));
    EXPECT_THAT(layers_of(cut({"z"})), ElementsAre("tanh1 Tanh"));
    EXPECT_THAT(error_of([&] { cut({"a"}); }),
                AllOf(HasSubstr("Erf: 'erf1'\n"), ::testing::Not(HasSubstr("Resize"))));
    EXPECT_THAT(error_of([&] { cut({"tanh7"}); }), HasSubstr("the nearest name is 'tanh1'"));
}

TEST(Import, RefusesGraphsThatMakeNoSense) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"y = Relu(z)", "nothing before it makes its input 'z'"},
        {"y = Relu(y)", "nothing before it"},
        {"z = Relu(x)", "no layer makes the output 'y'"},
        {"y = Relu(x) y = Relu(x)", "two tensors are named 'y'"},
        {"x = Relu(x)", "another tensor has its name"},
        {"w = Relu(x) y = Relu(w)", "name of another tensor"},
        {"y = Relu(x, x)", "Relu takes 1"},
        {"y = Conv(x)", "input 1 is missing"},
        {"y = Conv(x, w)", "it takes 2 channels"},
        {"y = Conv <group = 1.0> (x, w)", "must be INT"},
        {"e = Constant <value = float[0,1,1] {}> () y = Add(x, e)", "a size below 1"},
        {"y = MaxPool(x)", "no kernel_shape"},
        {"y = MaxPool <kernel_shape = [2], strides = [0]> (x)", "stride is 0"},
        {"y = MaxPool <kernel_shape = [2], pads = [1]> (x)", "pads has 1 values"}};
    for (const auto& [nodes, message] : cases) {
        EXPECT_THAT(refusal(model_of("(float[1,1,4] x) => (float[1,1,4] y) "
                                     "<float[1,2,1] w = {1, 2}> {" +
                                     nodes + "}")),
                    HasSubstr(message));
    }
}

TEST(Import, RefusesOtherElementTypes) {
    EXPECT_THAT(refusal(model_of("(double[1,2] x) => (double[1,2] y) { y = Relu(x) }")),
                HasSubstr("an input of double, not float32: 'x'"));
    ModelProto model = small_gemm();
    initializer(model, "w").set_data_type(TensorProto::FLOAT16);
    EXPECT_THAT(refusal(model), HasSubstr("tensor 'w': its elements are float16"));
}

TEST(Import, RefusesDataThatDoesNotFitItsShape) {
    ModelProto model = small_gemm();
    TensorProto& weight = initializer(model, "w");
    weight.add_float_data(7);
    EXPECT_THAT(refusal(model), HasSubstr("tensor 'w': it has 7 values"));
    weight.set_raw_data(std::string(23, '\0'));
    EXPECT_THAT(refusal(model), HasSubstr("it has 23 bytes, and its shape 2x3 needs 24"));
    weight.set_dims(0, -2);
    EXPECT_THAT(refusal(model), HasSubstr("negative"));
    weight.set_dims(0, std::int64_t{1} << 62);
    EXPECT_THAT(refusal(model), HasSubstr("over the limit"));
}

TEST(Import, RefusesAForeignFileCutAtAnyLength) {
    const std::string bytes = small_gemm().SerializeAsString();
    for (std::size_t length = 0; length < bytes.size(); ++length) {
        EXPECT_THAT(error_of([&] { parse_onnx(bytes.substr(0, length), "net.onnx"); }),
                    HasSubstr("cut short"));
    }
}

TEST(Import, RefusesTooManyLayers) {
    std::string nodes;
    for (int i = 0; i <= 4096; ++i) nodes += fmt::format("t{} = Relu(t{}) ", i + 1, i);
    EXPECT_THAT(refusal(model_of("(float[1,2] t0) => (float[1,2] t4097) {" + nodes + "}")),
                HasSubstr("limit of 4096 layers"));
}

ModelProto sparse_gemm(const Shape& form, const Shape& indices, const Shape& shape = {2, 3}) {
    ModelProto model = small_gemm();
    model.mutable_graph()->clear_initializer();
    onnx::SparseTensorProto& sparse = *model.mutable_graph()->add_sparse_initializer();
    sparse.mutable_dims()->Add(shape.begin(), shape.end());
    EXPECT_TRUE(onnx::OnnxParser::Parse(*sparse.mutable_values(), "float[3] w = {1, 5, 6}").IsOK());
    sparse.mutable_indices()->set_data_type(TensorProto::INT64);
    sparse.mutable_indices()->mutable_dims()->Add(form.begin(), form.end());
    sparse.mutable_indices()->set_raw_data(indices.data(), indices.size() * sizeof(std::int64_t));
    return model;
}

TEST(SparseInitializer, TakesFlatIndicesOrCoordinates) {
    EXPECT_EQ(load(sparse_gemm({3}, {0, 4, 5})).constants.at("w"), small_gemm_weight);
    EXPECT_EQ(load(sparse_gemm({3, 2}, {0, 0, 1, 1, 1, 2})).constants.at("w"), small_gemm_weight);
}

TEST(SparseInitializer, RefusesBadIndicesByName) {
    EXPECT_THAT(refusal(sparse_gemm({3}, {0, 4, 6})), HasSubstr("'w': its index 6 is out of"));
    EXPECT_THAT(refusal(sparse_gemm({3}, {-1, 4, 5})), HasSubstr("'w': its index -1 is out of"));
    EXPECT_THAT(refusal(sparse_gemm({3, 2}, {0, 0, 0, 4, 1, 2})), HasSubstr("index 4 is out of"));
    EXPECT_THAT(refusal(sparse_gemm({3}, {0, 4, 4})), HasSubstr("repeat"));
    EXPECT_THAT(refusal(sparse_gemm({4}, {0, 3, 4, 5})), HasSubstr("'w': it has 3 values"));
    EXPECT_THAT(refusal(sparse_gemm({3}, {0, 4, 5}, {1 << 15, 1 << 14})), HasSubstr("limit"));
}

class ExternalData : public ::testing::Test {
protected:
    ExternalData() {
        std::string bytes(8 + 24, '\0');
        std::memcpy(&bytes[8], small_gemm_weight.values.data(), 24);
        make_folder(scratch.path() / "model");
        scratch.write("model/weights.bin", bytes);
        scratch.write("outside.bin", bytes);
    }

    static ModelProto stored_at(const std::string& location, const std::string& offset = "8",
                                const std::string& length = "24") {
        ModelProto model = small_gemm();
        TensorProto& weight = initializer(model, "w");
        weight.clear_float_data();
        weight.set_data_location(TensorProto::EXTERNAL);
        for (const auto& [key, value] :
             {std::pair{"location", location}, {"offset", offset}, {"length", length}}) {
            onnx::StringStringEntryProto& entry = *weight.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
        }
        return model;
    }

    ScratchFolder scratch;
    fs::path path = scratch.path() / "model/net.onnx";
};

TEST_F(ExternalData, IsReadFromBesideTheModel) {
    write_file(path, stored_at("weights.bin").SerializeAsString());
    EXPECT_EQ(read_onnx(path).constants.at("w"), small_gemm_weight);
}

TEST_F(ExternalData, MustStayInsideTheModelsFolder) {
    fs::create_symlink("../outside.bin", scratch.path() / "model/link.bin");
    for (const fs::path& location :
         {fs::path("../outside.bin"), fs::path("link.bin"), scratch.path() / "outside.bin"}) {
        EXPECT_THAT(refusal(stored_at(location), path), HasSubstr("outside the model's folder"));
    }
}

TEST_F(ExternalData, MustBeWhole) {
    EXPECT_THAT(refusal(stored_at("gone.bin"), path), HasSubstr("'gone.bin' is missing"));
    EXPECT_THAT(refusal(stored_at("weights.bin", "9"), path), HasSubstr("cut short"));
    EXPECT_THAT(refusal(stored_at("weights.bin", "-1"), path), HasSubstr("offset '-1'"));
    EXPECT_THAT(refusal(stored_at("weights.bin", "8", "20"), path), HasSubstr("20 bytes"));
}

Graph one_median() {
    return GraphBuilder({1, 2, 9, 9}, 1)
        .add("median", MedianPool{uniform_window(2, 3, 2, 1)})
        .finish();
}

TEST(Expansion, A3x3MedianSortsEachColumnOnce) {
    const ModelProto model = written(one_median());
    const auto compares = std::ranges::count_if(model.graph().node(), [](const NodeProto& node) {
        return node.op_type() == "Min" || node.op_type() == "Max";
    });
    // 6 sort a column; 2 find the largest minimum, 2 the smallest maximum, and 4 each middle of 3.
    EXPECT_EQ(compares, 6 + 2 + 2 + 4 + 4);
}

TEST(Expansion, SurvivesRenamingAndReordering) {
    ModelProto model = written(one_median());
    const auto rename = [](std::string& name) { name += name.starts_with('_') ? "/renamed" : ""; };
    for (NodeProto& node : *model.mutable_graph()->mutable_node()) {
        std::ranges::for_each(*node.mutable_input(), rename);
        std::ranges::for_each(*node.mutable_output(), rename);
    }
    for (TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
        rename(*tensor.mutable_name());
    }
    model.mutable_graph()->mutable_node()->SwapElements(1, 2);
    EXPECT_TRUE(load(model) == one_median());
}

void retag(ModelProto& model, const std::string& from, const std::string& to) {
    std::string& tag = *model.mutable_graph()->mutable_node()->rbegin()->mutable_doc_string();
    tag.replace(tag.find(from), from.size(), to);
}

TEST(Expansion, IsNotCollapsedOnceChanged) {
    const std::vector<std::function<void(ModelProto&)>> changes{
        [](ModelProto& m) { first_node(m, "Min").set_op_type("Max"); },
        [](ModelProto& m) { first_node(m, "Min").set_input(0, first_node(m, "Min").input(1)); },
        [](ModelProto& m) { first_node(m, "Min").add_input(first_node(m, "Min").input(1)); },
        [](ModelProto& m) { first_node(m, "Pad").mutable_attribute(0)->set_s("reflect"); },
        [](ModelProto& m) { initializer(m, first_node(m, "Pad").input(1)).set_int64_data(2, 0); },
        [](ModelProto& m) {
            m.mutable_graph()->add_output()->set_name(first_node(m, "Min").output(0));
        },
        [](ModelProto& m) { retag(m, "stride=2,2", "stride=2,1"); },
        [](ModelProto& m) { retag(m, "stride=2,2", "stride=2"); },
        [](ModelProto& m) { retag(m, "kernel=3,3", "kernel=3,999999"); },
        [](ModelProto& m) { retag(m, "replicate", "zero"); }};
    for (std::size_t i = 0; i < changes.size(); ++i) {
        ModelProto model = written(one_median());
        changes[i](model);
        EXPECT_TRUE(std::ranges::none_of(load(model).nodes, &Node::is<MedianPool>)) << i;
    }
}

TEST(Expansion, OfALaterVersionIsReadAsItsNodesOrAsksForANewerRelease) {
    ModelProto model = written(one_median());
    retag(model, "/1", "/2");
    Random random(1);
    const Tensor input = noise({1, 2, 9, 9}, random);
    EXPECT_EQ(run_reference(load(model), {input}), run_reference(one_median(), {input}));
    first_node(model, "Min").set_domain("com.vendor");
    EXPECT_THAT(refusal(model), HasSubstr("version 2, which needs a newer Espalier"));
}

TEST(Expansion, APackedWeightMustMatchItsMask) {
    Graph graph = GraphBuilder({1, 30}, 1).linear("linear", 10).finish();
    graph.constants.at("linear.weight") = filled({10, 30}, 0);
    ModelProto model = written(graph, Encoding::packed);
    TensorProto& mask = initializer(model, first_node(model, "Cast").input(0));
    mask.mutable_raw_data()->front() = 3;
    EXPECT_THAT(refusal(model),
                HasSubstr("'linear.weight': it has 1 values, and its mask needs 3"));
    mask.mutable_raw_data()->pop_back();
    mask.set_dims(0, 37);
    EXPECT_THAT(refusal(model), HasSubstr("its mask has 37 bytes, and shape 10x30 needs 38"));
    first_node(model, "Mul").set_op_type("Add");
    EXPECT_THAT(refusal(model), HasSubstr("makes 'linear.weight' is not recognised"));
}

TEST(Checker, FindsUnknownOperatorsAndWrongShapes) {
    const auto complaint = [](const std::string& graph) {
        ModelProto model = model_of(graph);
        model.set_ir_version(8);
        model.mutable_opset_import(0)->set_version(17);
        return error_of<CheckFailure>([&] { check_onnx(model.SerializeAsString()); });
    };
    EXPECT_THAT(complaint("(float[2] x) => (float[2] y) { y = Median(x) }"), HasSubstr("Median"));
    EXPECT_THAT(complaint("(float[2] x) => (float[3] y) { y = Relu(x) }"), HasSubstr("differ"));
}

}  // namespace
}  // namespace espalier
