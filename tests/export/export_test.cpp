#include "export/export.h"

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "formats/onnx.h"
#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

ExportResult export_model(const Graph& source, const OnnxOptions& options,
                          const std::filesystem::path& path) {
    const PreparedExport prepared = prepare_export(source, options);
    write_file(path, prepared.file);
    return prepared.result;
}

Graph pruned_network() {
    Graph graph = reference_network();
    Random random(1);
    randomize_batch_norm(graph, random);
    for (const char* layer : {"conv2", "conv3", "conv4", "conv5"}) {
        zero_at_random(graph.constants.at(fmt::format("{}.weight", layer)), 0.8, random);
    }
    graph.metadata["scale"] = "0.5";
    return graph;
}

Graph conv_and_norm(const Shape& input = {1, 1, 4, 4}) {
    return GraphBuilder(input, 1)
        .conv("conv", 1, {uniform_window(2, 3)})
        .batch_norm("norm")
        .finish();
}

Graph exported(const Graph& source) {
    return parse_onnx(prepare_export(source, {Encoding::dense}).file, "model.onnx");
}

TEST(Export, TheFileIsFoldedKeepsItsZerosAndComputesTheSame) {
    const ScratchFolder scratch;
    const Graph source = pruned_network();
    Random random(2);
    const Tensor input = noise({2, 1, 12, 17}, random);
    for (const Encoding encoding : {Encoding::dense, Encoding::sparse, Encoding::packed}) {
        export_model(source, {encoding}, scratch.path() / "model.onnx");
        const Graph graph = read_onnx(scratch.path() / "model.onnx");
        EXPECT_TRUE(std::ranges::none_of(graph.nodes, &Node::is<BatchNorm>));
        EXPECT_EQ(count_zeros(graph.constants.at("conv5.weight")),
                  count_zeros(source.constants.at("conv5.weight")));
        EXPECT_EQ(graph.metadata, source.metadata);
        EXPECT_EQ(graph.inputs, source.inputs);
        EXPECT_TRUE(close_to(run_reference(graph, {input})[0], run_reference(source, {input})[0]));
    }
}

TEST(Export, ReportsTheSizesOnDisk) {
    const ScratchFolder scratch;
    const auto dense = scratch.path() / "dense.onnx";
    const auto sparse = scratch.path() / "sparse.onnx";
    export_model(pruned_network(), {Encoding::dense}, dense);
    const ExportResult result = export_model(pruned_network(), {Encoding::sparse}, sparse);
    EXPECT_EQ(result.bytes, std::filesystem::file_size(sparse));
    EXPECT_EQ(result.dense_bytes, std::filesystem::file_size(dense));
    EXPECT_GT(result.error, 0) << "folding rounds differently";
    EXPECT_LT(result.error, 1e-5);
}

TEST(Export, ExportingAnExportChangesNoByte) {
    const std::string first = prepare_export(pruned_network(), {Encoding::packed}).file;
    EXPECT_TRUE(prepare_export(parse_onnx(first, "a.onnx"), {Encoding::packed}).file == first);
}

TEST(Export, FlushesWeightsThatFoldingMakesDenormal) {
    Graph source = conv_and_norm();
    source.constants.at("conv.weight").values[0] = 1e-36F;
    source.constants.at("norm.weight").values[0] = 1e-3F;
    EXPECT_EQ(exported(source).constants.at("conv.weight").values[0], 0);
}

TEST(Export, ACeilModeThatDropsWindowsBecomesPaddingAtEverySize) {
    Window window{{2, 3}, {2, 2}, {1, 1}, {1, 0}, {1, 0}};
    window.ceil_mode = true;
    Random random(1);
    for (const Operator& pool : {Operator{MaxPool{window}}, Operator{AveragePool{window}}}) {
        const Graph source = GraphBuilder({1, 1, 5, 5}, 1).add("pool", pool).finish();
        const std::string file = prepare_export(source, {Encoding::dense}).file;
        EXPECT_THAT(file, ::testing::Not(HasSubstr("ceil_mode")));
        for (std::int64_t side = 2; side < 10; ++side) {
            const Tensor input = noise({1, 1, side, side}, random);
            EXPECT_EQ(run_reference(parse_onnx(file, "a.onnx"), {input}),
                      run_reference(source, {input}));
        }
    }
}

TEST(Export, ChecksALargeModelAtASmallSizeAndKeepsItsOwn) {
    const Shape huge{1, 1, 30000, 30000};
    EXPECT_EQ(exported(conv_and_norm(huge)).inputs[0].shape, huge);
}

TEST(Export, ChecksAModelThatTakesOnlyOneSize) {
    const Graph source = GraphBuilder({1, 1, 37, 41}, 1).linear("linear", 2).finish();
    EXPECT_TRUE(exported(source) == source);
}

TEST(Export, DropsDropoutAndKeepsTheOutputsName) {
    GraphBuilder net({1, 4}, 1);
    const Graph graph =
        exported(net.add("first", Dropout{}).linear("linear", 2).add("last", Dropout{}).finish());
    EXPECT_TRUE(std::ranges::none_of(graph.nodes, &Node::is<Dropout>));
    EXPECT_THAT(graph.nodes[0].inputs, ::testing::Contains("input"));
    EXPECT_THAT(graph.outputs, ElementsAre("output"));
}

/// The two channels are equal but for rounding, so folding changes which is the larger.
Graph with_ties(const Operator& last) {
    GraphBuilder net({1, 1, 16, 16}, 1);
    Graph graph = net.conv("conv", 2, {uniform_window(2, 1)}, false)
                      .batch_norm("norm")
                      .add("last", last)
                      .finish();
    graph.constants.at("conv.weight").values = {0.3F, 0.7F};
    graph.constants.at("norm.weight").values = {0.7F, 0.3F};
    return graph;
}

TEST(Export, TiesAndNaNsAfterAFoldedLayerDoNotFailTheCheck) {
    for (const Operator& last : {Operator{ArgMax{}}, Operator{Unary{Unary::sqrt}}}) {
        const double error = prepare_export(with_ties(last), {Encoding::dense}).result.error;
        EXPECT_GT(error, 0);
        EXPECT_LT(error, 1e-6);
    }
}

TEST(Export, ALargeModelOfOneSizeIsCheckedLayerByLayer) {
    GraphBuilder net({1, 64, 2000, 2000}, 1);
    net.conv("conv", 64, {uniform_window(2, 3, 1, 1)}).batch_norm("norm");
    Graph source = net.add("fix", Reshape{{0, 64, 2000, 2000}}).finish();
    EXPECT_GT(prepare_export(source, {Encoding::dense}).result.error, 0);
    source.constants.at("conv.bias").values[0] = 1e9F;
    source.constants.at("norm.mean").values[0] = 1e9F;
    EXPECT_THAT(error_of<CheckFailure>([&] { exported(source); }), HasSubstr("'norm' differs"));
}

TEST(Export, RefusesValuesThatAreNotFinite) {
    Graph source = conv_and_norm();
    source.constants.at("norm.variance").values[0] = -1;
    EXPECT_THAT(error_of([&] { exported(source); }), HasSubstr("negative variance"));
    source.constants.at("norm.mean").values[0] = NAN;
    EXPECT_THAT(error_of([&] { exported(source); }), HasSubstr("'norm.mean' holds a value"));
}

TEST(Export, AFailedCheckLeavesTheEarlierFileWhole) {
    // Beside a bias of 1e9 the source rounds its sums away, and the folded model does not.
    Graph source = conv_and_norm();
    source.constants.at("conv.bias").values[0] = 1e9F;
    source.constants.at("norm.mean").values[0] = 1e9F;
    const ScratchFolder scratch;
    const auto path = scratch.write("model.onnx", "earlier");
    EXPECT_THAT(error_of<CheckFailure>([&] { export_model(source, {Encoding::dense}, path); }),
                HasSubstr("output 'output' differs"));
    EXPECT_EQ(read_file(path), "earlier");
}

}  // namespace
}  // namespace espalier
