// Keys and values that are refused, each at its line.
#include "tests/pipeline/config/fixture.h"

namespace espalier {
namespace {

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

TEST_F(ConfigTest, BudgetThatNoBoardWouldCheckIsRefused) {
    EXPECT_THAT(fault(data_line + "timing: {budget_ms: 5}"), HasSubstr(":2: budget_ms is given"));
}

}  // namespace
}  // namespace espalier
