# Makes any trained model int8, with no labels and no training. docs/reference/int8.md has figures for one.
#
#   espalier run configs/int8.yaml --set model.from=MODEL.onnx --set data.path=PICTURES
seed: 1
data:
  format: images               # some hundreds of pictures like those that the model will see
  path: pictures
  # The model gets (pixel / 255 - mean) / std, for red, green and blue. An ONNX file does not say
  # what it was trained with. These are ImageNet's, which most of timm's and torchvision's models
  # take: for another model, set its own.
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  test_fraction: 0.2           # held out of calibration, to judge the result by
model:
  from: model.onnx
export:
  quantize: int8
  encoding: dense              # plain tensors, which every runtime reads
