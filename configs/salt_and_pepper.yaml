# A network whose first layer pools the picture, under salt-and-pepper noise. docs/reference/medians.md sets
# its median beside max and average pooling.
seed: 1
data:
  format: idx
  path: /usr/share/datasets/fashion-mnist
  salt_and_pepper: {train: 0, test: 20%}
model:
  input: [1, 28, 28]
  layers:
    - median_pool: {kernel: 3, stride: 2, pad: 1}
    - conv: {channels: 32, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 32, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - max_pool: {kernel: 2}
    - conv: {channels: 64, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - global_average_pool
    - linear: {features: 10}
stages:
  - name: train
    epochs: 2
    optimizer: {type: sgd, lr: 0.1, lr_schedule: linear, momentum: 0.9, weight_decay: 1.0e-4}
