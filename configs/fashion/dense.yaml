# The checkpoint that the other recipes here start from. docs/guides/recipes.md has their figures.
#
#   espalier run configs/fashion/dense.yaml --out runs/fashion
seed: 1
data: {format: idx, path: /usr/share/datasets/fashion-mnist}
model:
  input: [1, 28, 28]
  layers:
    - conv: {channels: 16, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - median_pool: {kernel: 3, stride: 2, pad: 1}
    - conv: {channels: 32, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 32, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - max_pool: {kernel: 2}
    - conv: {channels: 64, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 64, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - global_average_pool
    - linear: {features: 10}
stages:
  - name: dense
    epochs: 2
    batch: 64
    optimizer: {type: sgd, lr: 0.1, lr_schedule: linear, momentum: 0.9, weight_decay: 5.0e-4}
