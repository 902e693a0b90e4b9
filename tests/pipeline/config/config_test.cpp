// Each key of a config reaches its setting.
#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "graph/shapes.h"
#include "pipeline/config/config.h"
#include "tests/pipeline/config/fixture.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;
using Flags = std::vector<std::string>;

TEST_F(ConfigTest, QuickstartIsTheReferenceNetworkAndItsRecipe) {
    const Config config = load_config(quickstart, {"seed=7"});
    EXPECT_TRUE(config.network == reference_network(7));
    ASSERT_EQ(config.stages.size(), 2);
    EXPECT_EQ(config.stages[1], (StageSettings{.name = "prune",
                                               .epochs = 1,
                                               .optimizer = {.lr = 0.05,
                                                             .lr_schedule = RateSchedule::linear,
                                                             .momentum = 0.9,
                                                             .weight_decay = 5e-4},
                                               .sparsity = {{.target = 0.8,
                                                             .step_iter = 40,
                                                             .start_factor = 0.25,
                                                             .step_factor = 0.05,
                                                             .threshold_maxratio = 0.6}}}));
    EXPECT_THAT(config.timing.shapes, ElementsAre(Shape{1, 1, 28, 28}, Shape{64, 1, 28, 28}));
    expect_round_trip(config);
}

TEST_F(ConfigTest, EveryKeyReachesItsField) {
    const Config config = load(other_keys);
    EXPECT_EQ(config.seed, UINT64_MAX);
    EXPECT_EQ(config.data, (DataSettings{DataFormat::npy,
                                         folder.path() / "a \"b\": #c",
                                         {1 / 127.5, ChannelOrder::bgr, {1, -2, 3}, {2}}}));
    EXPECT_EQ(config.stages.at(0),
              (StageSettings{.name = "stage1",
                             .iterations = 1000,
                             .batch = 1024,
                             .optimizer = {.type = OptimizerType::adamw,
                                           .lr = 1e-4,
                                           .lr_schedule = RateSchedule::multistep,
                                           .milestones = {10, 20},
                                           .gamma = 0.5,
                                           .beta1 = 0.8,
                                           .beta2 = 0.999,
                                           .eps = 1e-7,
                                           .regularization = Regularization::l1},
                             .sparsity = {{.target = 0.333,
                                           .preset = Preset::jacinto,
                                           .start_iter = 7,
                                           .threshold_value_max = 2,
                                           .itr_increment_bfr_applying = false,
                                           .include = {"conv*"},
                                           .exclude = {"a", "b, c"}}}}));
    EXPECT_EQ(config.stages.at(1).optimizer.power, 4);
    EXPECT_EQ(config.exported.encoding, Encoding::packed);
    EXPECT_THAT(config.boards, ElementsAre(BoardChoice{"host"}));
    EXPECT_EQ(config.timing, (TimingSettings{{{2, 4, 12, 16}}, 9, {}, {2.5}}));
    expect_round_trip(config);
}

TEST_F(ConfigTest, LayersGetTheirNamesWindowsAndBiases) {
    const Graph graph = load(other_keys).network.value();
    std::vector<std::string> names;
    for (const Node& node : graph.nodes) names.push_back(node.name);
    ASSERT_THAT(
        names, ElementsAre("null", "batch_norm1", "relu1", "average_pool1", "median_pool1", "conv2",
                           "conv2.batch_norm", "flatten1", "linear1", "linear1.relu"));
    EXPECT_EQ(graph.nodes[0].op, Operator(Conv{{{3, 1}, {1, 2}, {2, 2}, {2, 0}, {2, 0}}, 2}));
    EXPECT_EQ(graph.nodes[3].op, Operator(AveragePool{uniform_window(2, 2, 2, 1), false}));
    EXPECT_EQ(graph.nodes[4].op,
              Operator(MedianPool{
                  {{1, 3}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}, Border::reflect, Ties::spread}));
    EXPECT_FALSE(graph.constants.contains("null.bias"));
    EXPECT_TRUE(graph.constants.contains("conv2.bias"));
    EXPECT_THAT(graph.constants.at("linear1.weight").shape, ElementsAre(5, 2 * 7 * 3));
}

TEST_F(ConfigTest, ImageAndSolverKeysReachTheirFields) {
    const Config config = load(branched_keys);
    EXPECT_EQ(config.data, (DataSettings{.format = DataFormat::masks,
                                         .path = "/d",
                                         .resize = {20, 24},
                                         .crop = {16},
                                         .flip = true,
                                         .test_fraction = 0.2,
                                         .ignore_label = -1,
                                         .classes = {{0, 0}, {255, 1}}}));
    EXPECT_EQ(config.stages.at(0),
              (StageSettings{.name = "stage1",
                             .iterations = 9,
                             .loss = Loss::match,
                             .optimizer = {.lr = 1e-4,
                                           .lr_schedule = RateSchedule::sigmoid,
                                           .gamma = -0.5,
                                           .step_size = 6,
                                           .warmup_iter = 2,
                                           .warmup_lr = 1e-5,
                                           .momentum = 0.9,
                                           .nesterov = true,
                                           .clip_norm = 35,
                                           .multipliers = {{{"*"}, ParameterKind::bias, 2, 0}}},
                             .accumulate = 4,
                             .freeze = {"up*"},
                             .test_every = 3,
                             .checkpoint_every = 5,
                             .display = 2,
                             .display_sparsity = 7}));
    expect_round_trip(config);
    expect_round_trip(load("model: {from: a.prototxt, weights: a.caffemodel, outputs: [a, b]}"));
}

TEST_F(ConfigTest, ALayersNameMeansItsOutputAfterBatchNormAndActivation) {
    const Graph graph = load(branched_keys).network.value();
    const auto maker = [&](const std::string& name, std::size_t input) {
        const Node& node = *std::ranges::find(graph.nodes, name, &Node::name);
        const Node* found = maker_of(graph, node.inputs.at(input));
        return found != nullptr ? found->name : node.inputs[input];
    };
    EXPECT_EQ(maker("upsample1", 0), "conv2.leaky_relu");
    EXPECT_EQ(maker("add1.1", 0), "top.silu");
    EXPECT_EQ(maker("add1", 1), "upsample1");
    EXPECT_EQ(maker("mul1", 0), "add1.prelu");
    EXPECT_EQ(maker("concat1", 1), "input");
    EXPECT_EQ(maker("top.batch_norm", 0), "top");
    ASSERT_THAT(graph.outputs, ElementsAre("mask", "top"));
    EXPECT_EQ(maker_of(graph, "top")->name, "top.silu");
    EXPECT_THAT(infer_shapes(graph, {{2, 3, 16, 16}}).at("mask"), ElementsAre(2, 7, 16, 16));
}

TEST_F(ConfigTest, OutputsCutALayerListAndCountAsReadings) {
    const Graph cut = load_config(quickstart, {"model.outputs=conv2"}).network.value();
    EXPECT_EQ(cut.nodes.back().name, "conv2.relu");
    const std::string forked = "model: {input: [2], layers: [relu, tanh: {from: input}]}";
    EXPECT_THAT(fault(forked), HasSubstr(":1: layer 'relu1': nothing reads it"));
    EXPECT_THAT(load(forked, {"model.outputs=[output, relu1]"}).network.value().outputs,
                ElementsAre("output", "relu1"));
}

TEST_F(ConfigTest, DataAloneOrAModelAloneIsEnough) {
    EXPECT_FALSE(load(data_line).model);
    const Config config = load("model: {from: nets/../a.onnx, input: [3, 8, 8]}\nexport: {}");
    EXPECT_EQ(config.model, (ModelSettings{folder.path() / "a.onnx", true, Shape{3, 8, 8}}));
    EXPECT_FALSE(config.network);
    EXPECT_EQ(config.exported.encoding, Encoding::sparse);
    expect_round_trip(config);
    EXPECT_THAT(fault("# nothing\n"), HasSubstr("run.yaml:1: the config has no model and no data"));
}

TEST_F(ConfigTest, PathsStartWhereTheyWereWritten) {
    const auto path_of = [&](const std::string& text, const Flags& flags = {}) {
        return load("data: {format: idx, path: " + text + "}", flags).data.value().path;
    };
    EXPECT_EQ(path_of("./d/"), folder.path() / "d");
    EXPECT_EQ(path_of("d", {"data.path=e"}), fs::current_path() / "e");
    ::setenv("HOME", "/home/someone", 1);
    EXPECT_EQ(path_of("~/d"), "/home/someone/d");
    make_folder(folder.path() / "far/away");
    fs::create_directory_symlink("far/away", folder.path() / "link");
    EXPECT_EQ(path_of("link/../d"), fs::canonical(folder.path()) / "far/d");
}

TEST_F(ConfigTest, PlacesPointAtLinesOrFlags) {
    const ConfigPlaces places = load(other_keys, {"stages.1.sparsity={target: 0.1}"}).places;
    const std::string file = (folder.path() / "run.yaml").string();
    EXPECT_EQ(places.data, file + ":2");
    EXPECT_EQ(places.model, file + ":3");
    EXPECT_THAT(places.stages, ElementsAre(file + ":16", file + ":22"));
    EXPECT_THAT(places.sparsity, ElementsAre(file + ":20", "--set stages.1.sparsity"));
    EXPECT_EQ(places.timing, file + ":25");
}

}  // namespace
}  // namespace espalier
