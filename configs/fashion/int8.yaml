# Makes a trained model int8, with no more training.
#
#   espalier run configs/fashion/int8.yaml --set model.from=MODEL.onnx
data: {format: idx, path: /usr/share/datasets/fashion-mnist}
model: {from: ../../runs/fashion/model.onnx}
export: {quantize: int8, encoding: packed}
accuracy_floor: {drop: 0.3%}
