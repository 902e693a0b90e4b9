# Prunes a detector, or any trained model, to 20% with no labels, by training it towards its unpruned
# self. A detector passes if it still finds 85% of its boxes; see docs/guides/detector.md.
# Add the `mean`, `std`, `scale` and `channels` that the model was trained with; the guide has some.
# With no labels a small model has few weights to spare: raise `target` while the run passes.
#
#   espalier run configs/detector.yaml --set model.from=MODEL.onnx --set data.path=FOLDER
seed: 1
data:
  format: images               # pictures like those that it will see; or yolo or coco, for mAP
  path: pictures
  flip: true
model:
  from: detector.onnx
  # detector: {layout: yolov8, threshold: 0.25}   # if it is not inferred as you want it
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
