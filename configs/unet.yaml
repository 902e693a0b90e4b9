# A small U-Net that segments grey images into two classes, and is then pruned to 80%.
# It takes any size that 8 divides. docs/guides/examples.md has its figures.
#
#   espalier run configs/unet.yaml --set data.path=FOLDER
seed: 1
data:
  format: masks                # FOLDER/images/*.png, and a mask of the same name in FOLDER/masks
  path: membrane
  classes: {0: 0, 255: 1}      # from a mask's values to classes
  mean: 0.5
  std: 0.25
  crop: 128
  flip: true
  test_last: 6
model:
  input: [1, 128, 128]
  layers:
    - conv: &block {channels: 16, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {<<: *block, name: full}
    - max_pool: {kernel: 2}
    - conv: {<<: *block, channels: 32}
    - conv: {<<: *block, channels: 32, name: half}
    - max_pool: {kernel: 2}
    - conv: {<<: *block, channels: 48}
    - conv: {<<: *block, channels: 48, name: quarter}
    - max_pool: {kernel: 2}
    - conv: {<<: *block, channels: 64}
    - conv: {<<: *block, channels: 64}
    - deconv: {name: up_to_quarter, channels: 48, kernel: 2, stride: 2}
    - concat: [quarter, up_to_quarter]
    - conv: {<<: *block, channels: 48}
    - deconv: {name: up_to_half, channels: 32, kernel: 2, stride: 2}
    - concat: [half, up_to_half]
    - conv: {<<: *block, channels: 32}
    - deconv: {name: up_to_full, channels: 16, kernel: 2, stride: 2}
    - concat: [full, up_to_full]
    - conv: *block
    - conv: {name: classes, channels: 2, kernel: 1}
stages:
  - name: dense
    iterations: 800
    batch: 4
    test_every: 200
    optimizer: {type: adam, lr: 0.003, lr_schedule: cosine}
  - name: prune
    iterations: 800
    batch: 4
    test_every: 200
    optimizer: {type: adam, lr: 0.002, lr_schedule: cosine}
    sparsity: {target: 0.8, start_factor: 0.3}
boards: [host]
timing: {shapes: [1x1x128x128]}
