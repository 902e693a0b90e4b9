# 95% zeros over the four pruned layers. Run dense.yaml first, as its heading says.
seed: 1
data: {format: idx, path: /usr/share/datasets/fashion-mnist}
model: {from: ../../runs/fashion/checkpoints/00001874-dense.ckpt}
stages:
  - name: prune
    epochs: 4
    batch: 32
    optimizer: {type: sgd, lr: 0.1, lr_schedule: linear, momentum: 0.9, nesterov: true, weight_decay: 1.0e-4}
    sparsity: {target: 0.9045, layers: {conv5: 0.99}, scope: global, schedule: cubic, step_factor: 0.02}
