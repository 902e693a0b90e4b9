# A 1-D denoiser: dilated convolutions estimate the noise, which is taken from the input.
# It takes any length. docs/guides/examples.md makes data for it, and has its figures.
#
#   espalier run configs/denoiser.yaml --set data.path=FOLDER
seed: 1
data:
  format: npy                  # noisy signals in FOLDER/train_x.npy, clean ones in train_y.npy
  path: signals
model:
  input: [1, 256]
  layers:
    - conv: &block {channels: 32, kernel: 5, pad: 2, activation: leaky_relu}
    - conv: {<<: *block, dilation: 2, pad: 4}
    - conv: {<<: *block, dilation: 4, pad: 8}
    - conv: {<<: *block, dilation: 8, pad: 16}
    - conv: *block
    - conv: {name: noise, channels: 1, kernel: 5, pad: 2}
    - sub: [input, noise]
stages:
  - name: dense
    epochs: 8
    batch: 16
    loss: mse
    optimizer: {type: adam, lr: 0.003, lr_schedule: cosine}
  - name: prune
    epochs: 8
    batch: 16
    loss: mse
    optimizer: {type: adam, lr: 0.002, lr_schedule: cosine}
    sparsity: {target: 0.8, start_factor: 0.3}
boards: [host]
