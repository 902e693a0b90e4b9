# The small classifier that stands in for yours in the guides. make.py runs this.
seed: 1
data: {format: folder, path: pictures, mean: 0.5, std: 0.5}
model:
  input: [1, 28, 28]
  layers:
    - conv: &block {channels: 16, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - max_pool: {kernel: 2}
    - conv: {<<: *block, channels: 48}
    - max_pool: {kernel: 2}
    - conv: {<<: *block, channels: 64}
    - conv: {<<: *block, channels: 64}
    - max_pool: {kernel: 2}
    - linear: {features: 10}
stages:
  - name: train
    epochs: 4
    batch: 32
    optimizer: {type: adam, lr: 0.003, lr_schedule: cosine}
export: {encoding: dense}
