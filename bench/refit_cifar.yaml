# For bench/refit.py. The dense control leaves out the first stage.
seed: 1
data:
  format: folder
  path: cifar
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  flip: true
model:
  from: model.onnx
stages:
  - name: prune
    refit: true
    sparsity: {target: 0.8, pattern: 1x4}
  - name: train
    epochs: 5
    batch: 64
    distill: {weight: 0.7, temperature: 4}
    optimizer: {type: sgd, lr: 0.03, momentum: 0.9, weight_decay: 1.0e-4, lr_schedule: cosine}
accuracy_floor: none
