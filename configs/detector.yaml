# Prunes a detector by refitting, with no labels. It passes if it still finds 85% of its boxes; see
# docs/guides/detector.md.
# Add the `mean`, `std`, `scale` and `channels` that the model was trained with; the guide has some.
# A small model has few weights to spare: raise `target` while the run passes.
#
#   espalier run configs/detector.yaml --set model.from=MODEL.onnx --set data.path=FOLDER
seed: 1
data:
  format: images               # pictures like those that it will see; or yolo or coco, for mAP
  path: pictures
model:
  from: detector.onnx
  # detector: {layout: yolov8, threshold: 0.25}   # if it is not inferred as you want it
stages:
  - name: prune
    refit: true
    sparsity: {target: 0.3}
export: {encoding: packed}     # `sparse` saves nothing at so few zeros
boards: [host]
