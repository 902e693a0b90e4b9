# Prunes any trained model by refitting, with no labels. docs/reference/refit.md has figures.
#
#   espalier run configs/refit.yaml --set model.from=MODEL.onnx --set data.path=PICTURES
seed: 1
data:
  format: images               # some hundreds of pictures like those that the model will see
  path: pictures
  # The model gets (pixel / 255 - mean) / std, for red, green and blue. These are ImageNet's, which
  # most of timm's and torchvision's models take: for another model, set its own.
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
model:
  from: model.onnx
stages:
  - name: prune
    refit: true
    sparsity: {target: 0.5}
boards: [host]
