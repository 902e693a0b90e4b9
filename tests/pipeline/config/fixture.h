// Configs that use every key, and a fixture that loads them from text.
#pragma once

#include "pipeline/config/config.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {

inline const std::filesystem::path quickstart =
    std::filesystem::path(ESPALIER_CONFIGS) / "quickstart.yaml";
inline const std::string data_line = "data: {format: idx, path: /data}\n";

/// The keys of a plain classifier that the quickstart leaves out.
inline const std::string other_keys = R"(seed: 0xFFFFFFFFFFFFFFFF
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
inline const std::string branched_keys = R"(data:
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
    Config load(std::string_view text, const std::vector<std::string>& flags = {}) {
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

}  // namespace espalier
