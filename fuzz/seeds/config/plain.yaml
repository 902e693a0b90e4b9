seed: 0xFFFFFFFFFFFFFFFF
data: {format: NPY, path: 'a "b": #c', scale: 1/127.5, channels: bgr, mean: [1, -2, 3], std: 2,
       salt_and_pepper: {test: 5%}}
model:
  input: 4x12x16
  layers:
    - conv: {name: "null", channels: 6, kernel: [3, 1], stride: [1, 2], pad: [2, 0], dilation: 2,
             groups: 2}
    - batch_norm
    - ReLU:
    - average_pool: {kernel: 2, pad: 1, count_padding: no}
    - median_pool: {kernel: [1, 3], stride: 1, border: reflect, ties: spread, softness: 0.5}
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
