# The practice detector, which make_detector.py trains. It ends as FastestDet does: each cell of a
# 6x6 grid has an objectness, four numbers for a box, and a chance for each class.
data: {format: npy, path: arrays}
model:
  input: [3, 96, 96]
  layers:
    - conv: {channels: 16, kernel: 3, stride: 2, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 32, kernel: 3, stride: 2, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 32, kernel: 3, stride: 2, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 64, kernel: 3, stride: 2, pad: 1, batch_norm: true, activation: relu}
    - conv: {name: neck, channels: 64, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {name: objects, from: neck, channels: 1, kernel: 1, activation: sigmoid}
    - conv: {name: boxes, from: neck, channels: 4, kernel: 1}
    - conv: {name: classes, from: neck, channels: 3, kernel: 1, activation: softmax}
    - concat: [objects, boxes, classes]
stages:
  - epochs: 8
    batch: 16
    loss: mse
    optimizer: {type: adam, lr: 0.005, lr_schedule: cosine}
export: {encoding: dense}
