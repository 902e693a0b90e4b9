// Configs as --set flags change them.
#include "tests/pipeline/config/fixture.h"

namespace espalier {
namespace {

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

}  // namespace
}  // namespace espalier
