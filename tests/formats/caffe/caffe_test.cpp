// Networks as text. What needs a .caffemodel is in tests/cli and tests/peers.
#include "formats/caffe.h"

#include <fmt/core.h>

#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

const std::string input = "input: 'data' input_shape { dim: [4, 2, 3, 3] }\n";

std::string layer(std::string_view name, std::string_view type, std::string_view bottom,
                  std::string_view rest = "") {
    return fmt::format("layer {{ name: '{0}' type: '{1}' bottom: '{2}' top: '{0}' {3} }}\n", name,
                       type, bottom, rest);
}

std::string conv(std::string_view name, std::string_view bottom, std::string_view rest = "") {
    return layer(name, "Convolution", bottom,
                 fmt::format("convolution_param {{ num_output: 2 kernel_size: 1 {} }}", rest));
}

std::vector<std::string> node_names(const Graph& graph) {
    std::vector<std::string> names;
    names.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) names.push_back(node.name);
    return names;
}

class Caffe : public ::testing::Test {
protected:
    CaffeModel model(const std::string& text, const CaffeOptions& options = {}) const {
        return read_caffe(folder.write("net.prototxt", text), options);
    }

    Graph read(const std::string& text, const CaffeOptions& options = {}) const {
        return model(text, options).graph;
    }

    std::string refusal(const std::string& text, const CaffeOptions& options = {}) const {
        return error_of([&] { read(text, options); });
    }

    /// The first output of `layers` on `x`.
    Tensor run(const std::string& layers, const Tensor& x) const {
        return run_reference(read(input + layers, {.inputs = {x.shape}}), {x})[0];
    }

    ScratchFolder folder;
};

TEST_F(Caffe, ReadsEveryWayOfWritingTheSameNetwork) {
    const std::string filler = "weight_filler { type: 'msra' }";
    const Graph plain = read(input + conv("a/b", "data", filler));
    EXPECT_EQ(plain.inputs[0], (Input{"data", {1, 2, 3, 3}}));
    const std::vector<std::string> forms{
        "\xef\xbb\xbf# caf\xe9 {\r\n" + input + "# note\r" + conv("a/b", "data", filler),
        "input: 'data' input_dim: 1 input_dim: 2 input_dim: 3 input_dim: 0x3 " +
            conv("a/b", "data", filler + "engine: CUDNN axis: 1"),
        "layer: < type: 'Input'; top: \"data\", input_param: { shape: { dim: [1, 2, 3, 3] } } >" +
            conv("a\\057' 'b", "data", filler),
        input + "layers { name: 'a/b' type: CONVOLUTION bottom: 'data' top: 'a/b' blobs_lr: 1.f " +
            "convolution_param { num_output: 2 kernel_h: 1 kernel_w: 1 " + filler + " } }"};
    for (const std::string& form : forms) EXPECT_EQ(read(form), plain) << form;
}

TEST_F(Caffe, ABlobsNameMeansItsLastValueAndALayersNameItsOwn) {
    const std::string net = input + R"(
        layer { name: 'shift' type: 'Power' bottom: 'data' top: 'data' power_param { shift: -1 } }
        layer { name: 'double' type: 'Power' bottom: 'data' top: 'x' power_param { scale: 2 } }
        layer { name: 'relu' type: 'ReLU' bottom: 'x' top: 'x' })";
    const Graph graph = read(net, {.outputs = {"x", "double"}, .inputs = {{1, 2}}});
    EXPECT_EQ(graph.inputs[0].name, "data");
    const std::vector<Tensor> outputs = run_reference(graph, {{{1, 2}, {0, 3}}});
    EXPECT_THAT(outputs[0].values, ElementsAre(0, 4));
    EXPECT_THAT(outputs[1].values, ElementsAre(-2, 4));
    EXPECT_THAT(refusal(net, {.outputs = {"doubel"}}), HasSubstr("nearest name is 'double'"));
}

TEST_F(Caffe, ATrainingNetworkEndsAtWhatItsLossReads) {
    const std::string net = R"(
        layer { name: 'd' type: 'Data' top: 'data' top: 'label' include { phase: TEST }
                transform_param { crop_size: 9 } }
        layer { name: 'd' type: 'Data' top: 'data' top: 'label' exclude { phase: TEST }
                transform_param { crop_size: 5 mean_value: [1, 2, 3] scale: 0.25 } })" +
                            conv("c", "data") + layer("prob", "Softmax", "c") +
                            layer("top1", "Accuracy", "prob", "bottom: 'label'") +
                            layer("loss", "SoftmaxWithLoss", "c", "bottom: 'label'");
    const Graph graph = read(net);
    EXPECT_THAT(graph.inputs, ElementsAre(Input{"data", {1, 3, 5, 5}}));
    EXPECT_THAT(graph.outputs, ElementsAre("c"));
    EXPECT_EQ(graph.metadata,
              (std::map<std::string, std::string>{{"espalier.channels", "bgr"},
                                                  {"espalier.mean", "1,2,3"},
                                                  {"espalier.scale", "1"},
                                                  {"espalier.sizes", "fixed_in_source"},
                                                  {"espalier.std", "4"}}));
    EXPECT_EQ(read("state { phase: TEST }" + net).inputs[0].shape, (Shape{1, 3, 9, 9}));
}

TEST_F(Caffe, ADataLayerWithNoSizeTakesItFromTheDeployFile) {
    const std::string net = "layer { type: 'Data' top: 'data' }" + conv("c", "data");
    EXPECT_THAT(refusal(net), HasSubstr("set model.input"));
    folder.write("deploy.prototxt", input + conv("c", "data"));
    EXPECT_EQ(read(net).inputs[0].shape, (Shape{1, 2, 3, 3}));
}

TEST_F(Caffe, OneMessageListsAllThatIsUnsupportedAndACutThatWorks) {
    const std::string net = input + conv("a", "data") + conv("b", "a") + layer("n1", "LRN", "a") +
                            layer("n2", "LRN", "b") + conv("holes", "n2", "hole: 2") +
                            layer("p", "Pooling", "n1", "pooling_param { pool: STOCHASTIC }");
    EXPECT_THAT(refusal(net),
                AllOf(HasSubstr("LRN: layer 'n1' on line 4, and 1 more"),
                      HasSubstr("Convolution with hole: 2: layer 'holes' on line 6"),
                      HasSubstr("Pooling with pool: STOCHASTIC"), HasSubstr("add --outputs b\n"),
                      HasSubstr(R"(model.outputs: ["b"])")));
    EXPECT_THAT(node_names(read(net, {.outputs = {"b"}})), ElementsAre("a", "b"));
}

TEST_F(Caffe, WarnsOfAFieldThatItIgnores) {
    EXPECT_THAT(model(input + layer("r", "ReLU", "data", "quantization_param {}")).warnings,
                ElementsAre(HasSubstr("quantization_param is ignored: layer 'r' on line 2")));
    EXPECT_THAT(model("quantize: true " + input + layer("r", "ReLU", "data")).warnings,
                ElementsAre(HasSubstr("quantize is ignored")));
}

TEST_F(Caffe, NamesTheLineOfEachFault) {
    const auto tied = [](std::string_view name, std::string_view bottom) {
        return layer(name, "PReLU", bottom, "param { name: 'slope' }");
    };
    std::string deep;
    for (int i = 0; i < 100000; ++i) deep += "a {";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"layer { name: 'a'\n\n", ":2: this 'layer' is never closed"},
        {"layer { name: 'a\n }", ":2: String literals cannot cross line boundaries"},
        {"layer { name = 'a' }", ":2: '=' stands where ':' or '{' should be"},
        {deep, ":2: sections nest deeper than the limit of 32"},
        {conv("c", "dada"), ":2: layer 'c': no layer before it makes its bottom 'dada'"},
        {conv("c", "data", "\nnum_output: 3"), ":3: num_output was already given on line 2"},
        {conv("c", "data", "stride: 1.5"), ":2: stride is '1.5', and must be a whole number"},
        {conv("c", "data", "stride: 0"), ":2: layer 'c': stride is 0"},
        {conv("c", "data", "group: 3"), ":2: layer 'c': 3 groups do not divide"},
        {conv("c", "data", "pad: [1, 1, 1]"), ":2: layer 'c': pad has 3 values"},
        {conv("c", "data") + conv("c", "c"), ":3: two layers are named 'c'"},
        {tied("a", "data") + tied("b", "a"), "weights shared between layers: layer 'b' on line 3"},
        {layer("f", "InnerProduct", "data", "inner_product_param { num_output: 50000000 }"),
         ":2: layer 'f': the network is over the limit of 268435456 weights"},
        {"base_lr: 0.1", "it is a solver file"},
        {std::string(1, '\0'), "it is binary or UTF-16"}};
    for (const auto& [text, message] : cases)
        EXPECT_THAT(refusal(input + text), HasSubstr(message));
}

TEST_F(Caffe, BatchNormAndItsScaleAreOneNodeUnlessAnotherReadsBetweenThem) {
    const std::string net = input + layer("bn", "BatchNorm", "data") +
                            layer("scale", "Scale", "bn", "scale_param { bias_term: true }");
    EXPECT_THAT(node_names(read(net)), ElementsAre("bn"));
    EXPECT_THAT(read(net).outputs, ElementsAre("scale"));
    EXPECT_THAT(node_names(read(net, {.outputs = {"bn", "scale"}})),
                ElementsAre("bn", "scale.mul", "scale"));
}

TEST_F(Caffe, FillersHaveTheirSpreadAndFollowTheSeed) {
    const auto weights = [&](std::string_view filler, std::uint64_t seed = 1) {
        const std::string settings =
            fmt::format("inner_product_param {{ num_output: 900 weight_filler {{ {} }} }}", filler);
        return read(input + layer("f", "InnerProduct", "data", settings), {.seed = seed})
            .constants.at("f.weight");
    };
    const std::vector<std::pair<std::string, double>> mean_squares{
        {"value: -3", 9},
        {"type: 'msra'", 2.0 / 18},
        {"type: 'xavier'", 1.0 / 18},
        {"type: 'xavier' variance_norm: FAN_OUT", 1.0 / 900},
        {"type: 'gaussian' mean: 1 std: 2", 5},
        {"type: 'uniform' min: 1 max: 2", 7.0 / 3}};
    for (const auto& [filler, expected] : mean_squares) {
        double sum = 0;
        for (const float value : weights(filler).values) sum += value * value;
        EXPECT_NEAR(sum / (900 * 18), expected, 0.04 * expected) << filler;
    }
    EXPECT_EQ(weights("type: 'msra'"), weights("type: 'msra'"));
    EXPECT_NE(weights("type: 'msra'"), weights("type: 'msra'", 2));
}

TEST_F(Caffe, ABilinearDeconvolutionInterpolates) {
    const Tensor y = run(layer("up", "Deconvolution", "data", R"(convolution_param { num_output: 1
        kernel_size: 4 stride: 2 pad: 1 weight_filler { type: 'bilinear' } })"),
                         {{1, 1, 2, 2}, {0, 4, 0, 4}});
    EXPECT_EQ(y.shape, (Shape{1, 1, 4, 4}));
    EXPECT_THAT(std::vector(y.values.begin() + 4, y.values.begin() + 8), ElementsAre(0, 1, 3, 3));
}

TEST_F(Caffe, AnAveragePoolRoundsUpAndCountsPaddingButNothingPastIt) {
    const std::string pool = layer("p", "Pooling", "data",
                                   "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }");
    EXPECT_THAT(run(pool, {{1, 1, 4}, {3, 6, 9, 12}}).values, ElementsAre(3, 9, 6));
}

TEST_F(Caffe, ArgMaxTakesTheLastOfATie) {
    const Tensor x{{1, 2, 1, 2}, {5, 7, 5, 1}};
    EXPECT_EQ(run(layer("m", "ArgMax", "data", "argmax_param { axis: 1 }"), x),
              (Tensor{{1, 1, 1, 2}, {1, 0}}));
    EXPECT_EQ(run(layer("m", "ArgMax", "data"), x), (Tensor{{1, 1, 1, 1}, {1}}));
}

TEST_F(Caffe, SliceCutsAtItsPointsOrIntoEqualParts) {
    const auto parts = [&](std::string_view points) {
        const std::string rest = fmt::format("top: 'b' slice_param {{ {} }}", points);
        const Graph graph = read(input + layer("a", "Slice", "data", rest), {.inputs = {{1, 4}}});
        return run_reference(graph, {{{1, 4}, {1, 2, 3, 4}}});
    };
    EXPECT_THAT(parts(""), ElementsAre(Tensor{{1, 2}, {1, 2}}, Tensor{{1, 2}, {3, 4}}));
    EXPECT_THAT(parts("slice_point: 3"),
                ElementsAre(Tensor{{1, 3}, {1, 2, 3}}, Tensor{{1, 1}, {4}}));
}

TEST_F(Caffe, ADepthwiseConvolutionHasAGroupForEachChannelAtAnyRank) {
    const std::string sums = layer(
        "d", "ConvolutionDepthwise", "data",
        "convolution_param { num_output: 2 kernel_size: [2, 1, 1] weight_filler { value: 1 } }");
    EXPECT_EQ(run(sums, {{1, 2, 2, 1, 1}, {1, 2, 30, 40}}), (Tensor{{1, 2, 1, 1, 1}, {3, 70}}));
}

TEST_F(Caffe, AReshapeThatNamesTheFilesBatchServesAnyBatch) {
    const Graph graph =
        read(input + layer("r", "Reshape", "data", "reshape_param { shape { dim: [4, -1, 3] } }"));
    EXPECT_EQ(infer_shapes(graph, {{7, 2, 3, 3}}).at("r"), (Shape{7, 6, 3}));
}

}  // namespace
}  // namespace espalier
