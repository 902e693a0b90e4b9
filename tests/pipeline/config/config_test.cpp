// Configs from text to settings and back, with and without --set flags.
#include "pipeline/config/config.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/files.h"
#include "graph/shapes.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;
using Flags = std::vector<std::string>;

const fs::path quickstart = fs::path(ESPALIER_CONFIGS) / "quickstart.yaml";
const std::string data_line = "data: {format: idx, path: /data}\n";

/// The keys of a plain classifier that the quickstart leaves out.
const std::string other_keys = R"(seed: 0xFFFFFFFFFFFFFFFF
data: {format: NPY, path: 'a "b": #c', scale: 1/127.5, channels: bgr, mean: [1, -2, 3], std: 2}
model:
  input: 4x12x16
  layers:
    - conv: {name: "null", channels: 6, kernel: [3, 1], stride: [1, 2], pad: [2, 0], dilation: 2,
             groups: 2}
    - batch_norm
    - ReLU:
    - average_pool: {kernel: 2, pad: 1, count_padding: no}
    - median_pool: {kernel: [1, 3], stride: 1, border: reflect, ties: spread}
    - conv: {channels: 2, kernel: 1, bias: true, batch_norm: true}
    - flatten
    - linear: {features: 5, activation: relu}
stages:
  - iterations: 1e3
    batch: 1_024
    optimizer: {type: AdamW, lr: 1e-4, betas: [0.8, 99.9%], eps: 1e-7, lr_schedule: multistep,
                milestones: [10, 20], gamma: .5, regularization: L1}
    sparsity: {preset: jacinto, target: 33.3%, itr_increment_bfr_applying: false, start_iter: 7,
               threshold_value_max: 2, include: "conv*", exclude: [a, "b, c"]}
  - {epochs: 1, optimizer: {lr: 0, lr_schedule: poly, power: 4}, sparsity: {target: 0.5, pattern: block4}}
export: {encoding: packed}
boards: Host
timing: {shapes: [[2, 4, 12, 16]], runs: 9, budget_ms: 2.5}
)";

/// The keys of branches, images and solvers.
const std::string branched_keys = R"(data:
  {format: masks, path: /d, resize: 20x24, crop: 16, flip: yes, test_fraction: 20%, ignore_label: -1,
   classes: {255: 1, 0: 0}}
model:
  input: [3, 16, 16]
  outputs: [mask, top]
  layers:
    - conv: {name: top, channels: 4, kernel: 3, pad: 1, batch_norm: true, activation: silu}
    - conv: {channels: 4, kernel: 3, stride: 2, pad: 1, flip: true,
             activation: {leaky_relu: {negative_slope: 0.1}}}
    - deconv: {name: up, channels: 4, kernel: 3, stride: 2, pad: 1, output_padding: 1}
    - upsample: {from: conv2, mode: bilinear, align_corners: true}
    - add: {from: [top, up, upsample1], activation: prelu}
    - global_max_pool
    - mul: [add1, global_max_pool1]
    - concat: [mul1, input]
    - dropout: {ratio: 25%}
    - clip: {name: mask, min: 0}
stages:
  - {iterations: 9, accumulate: 4, loss: match, freeze: "up*", test_every: 3, checkpoint_every: 5,
     display: 2, display_sparsity: 7,
     optimizer: {lr: 1e-4, lr_schedule: sigmoid, gamma: -0.5, step_size: 6, warmup_iter: 2,
                 warmup_lr: 1e-5, momentum: 90%, nesterov: true, clip_norm: 35,
                 multipliers: [{layers: "*", parameters: bias, lr_mult: 2, decay_mult: 0}]}}
)";

class ConfigTest : public testing::Test {
protected:
    Config load(std::string_view text, const Flags& flags = {}) {
        return load_config(folder.write("run.yaml", text), flags);
    }

    std::string fault(std::string_view text) {
        return error_of([&] { load(text); });
    }

    /// The stage's keys are on line 3.
    std::string stage_fault(const std::string& keys) {
        return fault(data_line + "stages:\n  - {" + keys + "}\n");
    }

    /// The layer is on line 5.
    std::string layer_fault(const std::string& layer) {
        return fault("model:\n  input: [3, 8, 8]\n  layers:\n  - relu\n  - " + layer + "\n");
    }

    static std::string flag_fault(const std::string& flag) {
        return error_of([&] { load_config(quickstart, {flag}); });
    }

    void expect_round_trip(const Config& config) {
        const std::string text = resolved_yaml(config);
        const Config again = load_config(folder.write("elsewhere/config.yaml", text));
        EXPECT_TRUE(again == config) << text;
        EXPECT_EQ(resolved_yaml(again), text);
    }

    ScratchFolder folder;
};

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

TEST_F(ConfigTest, MisspeltKeyIsReportedBeforeWhatItCauses) {
    EXPECT_THAT(layer_fault("conv: {chanels: 4, kernel: 3}"),
                AllOf(HasSubstr("run.yaml:5: unknown key 'chanels' in conv"),
                      HasSubstr("nearest known key is 'channels'")));
    EXPECT_THAT(stage_fault("epochs: 1, optimizer: {typ: adam, lr: 1, eps: 1}"),
                HasSubstr("nearest known key is 'type'"));
    EXPECT_THAT(layer_fault("maxpool: {kernel: 2}"), HasSubstr("nearest is 'max_pool'"));
    EXPECT_THAT(stage_fault("epochs: 1, optimizer: {lr: 0,1}"), HasSubstr("no commas"));
    EXPECT_THAT(stage_fault("epochs:1"), HasSubstr("a colon and a space"));
}

TEST_F(ConfigTest, BadStagesAreRefusedAtTheirLine) {
    const std::string valid = "epochs: 1, optimizer: {lr: 1}, ";
    for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
             {valid + "sparsity: {target: 80}", "write 0.8 or 80%"},
             {valid + "sparsity: {target: 1}", "of 0 or more and below 1"},
             {valid + "sparsity: 0.8", "must be a section"},
             {valid + "sparsity: {target: 0.5, itr_increment_bfr_applying: true}", "jacinto"},
             {valid + "iterations: 5", "epochs and iterations are both given"},
             {valid + "epochs: 2", "the key 'epochs' is here and at"},
             {valid + "batch: 1.5", "whole number"},
             {valid + "batch: [1]", "batch is a list"},
             {valid + "name: caf\xe9", "UTF-8"},
             {"optimizer: {lr: 1}", "stage 'stage1' needs the key 'epochs' or 'iterations'"},
             {"epochs: 1, optimizer: {type: sgd}", "needs a value for the key 'lr'"},
             {"epochs: 1, optimizer: {lr: nan}", "must be a number"},
             {"epochs: 1, optimizer: {lr: 1e39}", "float32"},
             {"epochs: 1, optimizer: {lr: 1, type: lion}", "one of: sgd, adam, adamw"},
             {"epochs: 1, optimizer: {lr: 1, type: adam, momentum: 0.9}", "only with type: sgd"},
             {"epochs: 1, optimizer: {lr: 1, type: adam, betas: 0.9}", "at least 2"},
             {"epochs: 1, optimizer: {lr: 1, milestones: 5}", "only with lr_schedule: multistep"},
             {"epochs: 1, optimizer: {lr: 1, lr_schedule: multistep, milestones: [2, 1]}", "order"},
             {"epochs: 1, optimizer: {lr: 1, lr_schedule: step}", "the key 'step_size'"},
             {"epochs: 1, optimizer: {lr: 1, lr_schedule: inv}", "the key 'gamma'"},
             {"epochs: 1, optimizer: {lr: 1, warmup_lr: 0.1}", "only with warmup_iter"},
             {"epochs: 1, optimizer: {lr: 1, multipliers: [{layers: a}]}", "'lr_mult' or"},
         }) {
        EXPECT_THAT(stage_fault(keys), AllOf(HasSubstr("run.yaml:3: "), HasSubstr(message)));
    }
}

TEST_F(ConfigTest, BadLayersAreRefusedAtTheirLine) {
    for (const auto& [layer, message] : std::vector<std::pair<std::string, std::string>>{
             {"max_pool: {kernel: 9}", "layer 'max_pool1': the window spans 9"},
             {"conv: {channels: 4, kernel: [3, 3, 3]}", "its kernel has 3 sizes"},
             {"conv: {channels: 4, kernel: 3, groups: 2}", "groups do not divide"},
             {"linear: {features: 2000000000}", "over the limit"},
             {"relu: {name: relu1}", "is taken"},
             {"conv", "needs a value for the key 'channels'"},
             {"{conv: null, channels: 4}", "indent its keys"},
             {"tanh: {from: rleu1}", "the nearest name is 'relu1'"},
             {"tanh: {from: [relu1, input]}", "at most 1"},
             {"add: [relu1]", "at least 2"},
             {"add: [relu1, add1]", "no earlier layer is called 'add1'"},
             {"clip: {min: 2, max: 1}", "max must be above min"},
             {"dropout: {ratio: 50}", "write 0.5 or 50%"},
             {"upsample: {align_corners: true}", "only with mode: linear"},
             {"conv: {channels: 1, kernel: 1, activation: swish}", "unknown activation type"},
             {"conv: {channels: 1, kernel: 1, weights: absent.npy}", "absent.npy"},
         }) {
        EXPECT_THAT(layer_fault(layer), AllOf(HasSubstr("run.yaml:5: "), HasSubstr(message)));
    }
    EXPECT_THAT(layer_fault("flatten\n  - max_pool: {kernel: 2}"),
                HasSubstr(":6: layer 'max_pool1': its input is a row of 192 features"));
    EXPECT_THAT(layer_fault("linear: {features: 8}\n  - mul: [relu1, linear1]"),
                HasSubstr(":6: layer 'mul1': 'relu1' is 1x3x8x8 and 'linear1' is 1x8"));
}

/// With `width` bytes for each character.
std::string encoded(const std::u32string& text, int width, bool big_endian) {
    std::string bytes;
    for (const char32_t code : text) {
        for (int i = 0; i < width; ++i)
            bytes += static_cast<char>(code >> 8 * (big_endian ? width - 1 - i : i));
    }
    return bytes;
}

TEST_F(ConfigTest, EditorsEncodingsAndLineEndsChangeNothing) {
    const std::string text = data_line + "stages:\n- {epochs: 1, optimizer: {lr: 1}, name: ";
    const Config expected = load(text + "é€😀}\n");
    std::u16string wide = u"\ufeff" + std::u16string(text.begin(), text.end()) + u"é€😀}\r\n";
    for (const bool big_endian : {false, true}) {
        std::string bytes;
        for (const char16_t unit : wide) {
            bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
            bytes += static_cast<char>(big_endian ? unit : unit >> 8);
        }
        EXPECT_TRUE(load(bytes) == expected);
        EXPECT_TRUE(load(bytes.substr(2)) == expected);
    }
    EXPECT_TRUE(load("\xef\xbb\xbf---\r\n# caf\xe9\r" + text + "é€😀}\r\n---\r\n") == expected);
}

TEST_F(ConfigTest, Utf32AndLettersWithTheBytesOfLineEndsAreReadWhole) {
    const std::u32string text =
        U"data: {format: idx, path: /data}\r\nstages:\r\n- epochs: 1\r\n  optimizer: {lr: 1}\r\n"
        U"  name: Жčऊક€";
    const Config expected =
        load(data_line + "stages: [{epochs: 1, optimizer: {lr: 1}, name: Жčऊક€}]");
    for (const int width : {2, 4}) {
        for (const bool big_endian : {false, true}) {
            EXPECT_TRUE(load(encoded(text, width, big_endian)) == expected);
            EXPECT_TRUE(load(encoded(U"\ufeff" + text + U"\r\n", width, big_endian)) == expected);
            EXPECT_THAT(fault(encoded(U"seed: 1\r\nboards: 'host\r\n", width, big_endian)),
                        HasSubstr(":2: a quote"));
        }
    }
}

TEST_F(ConfigTest, Windows1252IsNamedWhereItWouldChangeTheMeaning) {
    const auto names = [](const std::string& what) {
        return HasSubstr("run.yaml:2: " + what + " is not UTF-8 text\n  save the file as UTF-8");
    };
    EXPECT_THAT(fault("seed: 1\ndata: {format: idx, path: caf\xe9}"), names("path"));
    EXPECT_THAT(fault(data_line + "seed: 1\xa0" + "000"), names("seed"));
    EXPECT_THAT(fault(data_line + "\x93seed\x94: 1"), names("this key"));
}

TEST_F(ConfigTest, AFolderThatExistsMayHaveAnyBytesInItsName) {
    const ScratchFolder elsewhere;
    const fs::path latin = elsewhere.path() / "caf\xe9";
    make_folder(latin);
    EXPECT_EQ(load("data: {format: idx, path: " + latin.string() + "}").data->path, latin);
}

TEST_F(ConfigTest, BrokenYamlIsNeverReadInPart) {
    EXPECT_THAT(fault(data_line + "seed: \"1\nboards: [host]\n"), HasSubstr(":2: a quote"));
    EXPECT_THAT(fault(data_line + "---\nseed: 2\n"), HasSubstr(":3: a second YAML document"));
    EXPECT_THAT(fault(data_line + "timing:\n\truns: 1\n"), HasSubstr(":3: this line is indented"));
    EXPECT_THAT(fault(data_line + "\4seed: 2\n"), HasSubstr(":2: this is not text"));
    EXPECT_THAT(fault(data_line + "boards: [host\n"), HasSubstr(":2: is not valid YAML"));
    EXPECT_THAT(fault(data_line + "seed: !env SEED\n"), HasSubstr(":2: the tag '!env'"));
    EXPECT_THAT(fault(data_line + "seed:\u00a02\n"),
                HasSubstr(":2: column 6 has a no-break space"));
    EXPECT_THAT(fault("```yaml\n" + data_line + "```\n"), HasSubstr(":1: this is a Markdown"));
    EXPECT_THAT(fault(","), HasSubstr("stray comma"));
}

TEST_F(ConfigTest, SizeNestingAndAliasesAreLimited) {
    EXPECT_THAT(fault(std::string(1'000'001, '#')), HasSubstr("the limit is 1.0 MB"));
    EXPECT_THAT(fault("a: " + std::string(5000, '[')), HasSubstr("32 levels"));
    EXPECT_THAT(fault("a: &a [*a]"), HasSubstr("inside the value it names"));
    std::string laughs = "k0: &k0 [x]\n";
    for (int i = 1; i < 12; ++i) {
        laughs += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}, *k{1}, *k{1}]\n", i, i - 1);
    }
    EXPECT_THAT(fault(laughs), HasSubstr("aliases expanded"));
}

TEST_F(ConfigTest, MergesWorkAndFlagsDoNotLeakThroughAnchors) {
    const Config config = load(data_line + R"(stages:
  - &first {name: a, epochs: 1, optimizer: &sgd {lr: 0.1, momentum: 0.9}}
  - {name: b, <<: *first}
  - {<<: [{epochs: 3}, *first], name: c, optimizer: {<<: *sgd, lr: 0.3}}
)",
                               {"stages.a.optimizer.momentum=0.5"});
    ASSERT_EQ(config.stages.size(), 3);
    EXPECT_EQ(config.stages[0].optimizer, (OptimizerSettings{.lr = 0.1, .momentum = 0.5}));
    EXPECT_EQ(config.stages[1].optimizer, (OptimizerSettings{.lr = 0.1, .momentum = 0.9}));
    EXPECT_EQ(config.stages[2].optimizer, (OptimizerSettings{.lr = 0.3, .momentum = 0.9}));
    EXPECT_EQ(config.stages[2].epochs, 3);
}

TEST_F(ConfigTest, FlagsSetMakeAndRemove) {
    const Config config = load_config(
        quickstart,
        {"stages.dense.sparsity.target=50%", "stages.prune.sparsity=null", "stages.1.name=v1.5",
         "stages.v1.5.iterations=20", "stages.2={epochs: 4, optimizer: {lr: 1}}",
         "stages.stage3.batch=8", "model.layers.0.conv.channels=5", "timing.shapes.0=null",
         "model.layers.7.global_average_pool.name=mean", "data.mean.0=0.5", "data.classes.255=1"});
    EXPECT_THAT(config.data.value().classes, ElementsAre(std::pair(255, 1)));
    EXPECT_EQ(config.stages.at(0).sparsity, SparsitySettings{.target = 0.5});
    EXPECT_FALSE(config.stages.at(1).sparsity);
    EXPECT_EQ(config.stages.at(1).iterations, 20);
    EXPECT_EQ(config.stages.at(1).epochs, 0);
    EXPECT_EQ(config.stages.at(2).batch, 8);
    EXPECT_THAT(config.network.value().constants.at("conv1.weight").shape, ElementsAre(5, 1, 3, 3));
    EXPECT_EQ(config.model.value().layers.at(7).name, "mean");
    EXPECT_THAT(config.timing.shapes, ElementsAre(Shape{64, 1, 28, 28}));
    EXPECT_THAT(config.data.value().normalization.mean, ElementsAre(0.5));
    EXPECT_TRUE(load_config(quickstart, {"stages.dense.sparsity.target=null"}) ==
                load_config(quickstart));
    EXPECT_FALSE(load_config(quickstart, {"model.from=net.onnx"}).network);
}

TEST_F(ConfigTest, BadFlagsAreNamed) {
    for (const auto& [flag, message] : std::vector<std::pair<std::string, std::string>>{
             {"stages.prune.sparsity.target=80", "write 0.8"},
             {"stages.prune.sparsty=null", "nearest known key is 'sparsity'"},
             {"stages.prun.epochs=1", "use 'dense' or 'prune'"},
             {"stages.prune.name=dense", "two stages are named 'dense'"},
             {"model.layers.10=relu", "9 adds an item"},
             {"model.keep_zeros=false", "applies only with from"},
             {"stages.prune.sparsity.exclude=*.relu", "put quotes"},
             {"timing.shapes=[1, 1, 28, 28]", "join the sizes"},
             {"model.weights=a.caffemodel", "applies only with from"},
             {"model.outputs=conv9", "no layer makes a tensor called 'conv9'"},
             {"data.classes={0:0}", "a key of classes is '0:0'"},
             {"data.classes={1: 0, 1.0: 1}", "classes.1 is given twice"},
             {"data.test_fraction=10", "write 0.1 or 10%"},
             {"boards=[host, host]", "twice"},
             {"boards=rpi", "one of: host"},
             {"seed.x=1", "no keys inside"},
             {"data..path=x", "empty part"},
             {"seed=", "has no value"},
             {"seed", "is not KEY=VALUE"},
         }) {
        EXPECT_THAT(
            flag_fault(flag),
            AllOf(HasSubstr("--set " + flag.substr(0, flag.find('=')) + ": "), HasSubstr(message)));
    }
}

TEST_F(ConfigTest, BudgetThatNoBoardWouldCheckIsRefused) {
    EXPECT_THAT(fault(data_line + "timing: {budget_ms: 5}"), HasSubstr(":2: budget_ms is given"));
}

TEST_F(ConfigTest, AnyNamesAndNumbersSurviveWriting) {
    const std::vector<std::string> pieces{
        "\"",   "'", "\\", "\n",   "\r", "\t",     {'\0'}, " ",      ": ",      " #",     "- ",
        "null", "~", "*a", "\x7f", "é",  "\u0085", "😀",    "\ufeff", "\n---\n", ":\u00a0"};
    Random random(3);
    Config config = load(other_keys);
    for (int trial = 0; trial < 60; ++trial) {
        StageSettings& stage = config.stages[0];
        stage.name.clear();
        for (auto left = random.below(5); left >= 0; --left) {
            stage.name += pieces[random.below(std::ssize(pieces))];
        }
        stage.sparsity.value().exclude = {stage.name, stage.name};
        stage.optimizer.lr = std::ldexp(static_cast<double>(random.next()), -random.below(150));
        expect_round_trip(config);
    }
}

TEST_F(ConfigTest, MutatedTextIsRefusedWithItsPlaceOrLoadsWhole) {
    constexpr std::string_view marks = "{}[]:,-&*!|>'\"#%?<~ \n\t09e.";
    Random random(4);
    for (int trial = 0; trial < 600; ++trial) {
        std::string text = trial < 300 ? other_keys : branched_keys;
        text.replace(random.below(std::ssize(text)), random.below(3), 1,
                     marks[random.below(std::ssize(marks))]);
        std::optional<Config> config;
        try {
            config = load(text);
        } catch (const InputError& error) {
            EXPECT_THAT(error.what(), HasSubstr("run.yaml:"));
        }
        if (config) expect_round_trip(*config);
    }
}

}  // namespace
}  // namespace espalier
