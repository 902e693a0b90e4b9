// Files that cannot be read, and what the message says of them.
#include "tests/formats/onnx/protos.h"

namespace espalier {
namespace {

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

ModelProto with_much_unsupported() {
    return model_of(R"((float[2,2] x) => (float[2,2] y, float[2,2] z) <float[2] k = {1, 2}> {
        z = Tanh(x) r = Relu(z) a = Tan(r) b = Tan(a) c = Resize <mode = "cubic"> (b, k, k)
        d = Gemm(c, c) e = Ceil(d) f = Relu <slope = 1> (e)
        g, where = MaxPool <kernel_shape = [1]> (f) y = Conv(where) })");
}

TEST(Import, OneMessageListsAllThatIsUnsupportedAndACut) {
    ModelProto model = with_much_unsupported();
    first_node(model, "Conv").set_domain("com.vendor");
    EXPECT_THAT(refusal(model),
                AllOf(HasSubstr("net.onnx: "), HasSubstr("Tan: 'tan1' and 1 more"),
                      HasSubstr("Resize with mode 'cubic': 'resize1'"),
                      HasSubstr("not a constant: 'gemm1'"), HasSubstr("Ceil whose"),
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
                AllOf(HasSubstr("Tan: 'tan1'\n"), ::testing::Not(HasSubstr("Resize"))));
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
                HasSubstr("an input of double, not of floats or bytes: 'x'"));
    ModelProto model = small_gemm();
    initializer(model, "w").set_data_type(TensorProto::BFLOAT16);
    EXPECT_THAT(refusal(model), HasSubstr("tensor 'w': its elements are bfloat16"));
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

}  // namespace
}  // namespace espalier
