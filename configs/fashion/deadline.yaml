# As few zeros as meet a time on this machine. Run dense.yaml first, as its heading says.
seed: 1
data: {format: idx, path: /usr/share/datasets/fashion-mnist}
model: {from: ../../runs/fashion/checkpoints/00001874-dense.ckpt}
stages:
  - name: prune
    epochs: 4
    optimizer: {type: sgd, lr: 0.1, lr_schedule: linear, momentum: 0.9, weight_decay: 1.0e-4}
    sparsity: {budget_ms: 3.5, board: host, scope: layer, schedule: cubic, step_factor: 0.02}
accuracy_floor: 0.9
timing: {shapes: [64x1x28x28]}
