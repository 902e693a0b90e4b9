# Prunes any trained model to 20% with no labels, by training it towards its unpruned self.
# Set `mean` and `std` to what the model was trained with. docs/guides/examples.md has figures for one.
# With no labels a small model has few weights to spare: raise `target` while the run passes.
#
#   espalier run configs/detector.yaml --set model.from=MODEL.onnx --set data.path=FOLDER
seed: 1
data:
  format: images               # pictures like those that the model will see
  path: pictures
  mean: 0.5
  std: 0.5
  flip: true
model:
  from: detector.onnx
stages:
  - name: prune
    iterations: 600
    batch: 4
    loss: match
    test_every: 200
    optimizer: {type: adam, lr: 1.0e-4, lr_schedule: cosine}
    sparsity: {target: 0.2, start_factor: 0.1}
export: {encoding: packed}     # `sparse` saves nothing at so few zeros
boards: [host]
