# A median filter for pictures. docs/reference/medians.md explains it.
#
#   espalier run configs/median_filter.yaml --out runs/filter
#   espalier infer runs/filter/model.onnx --input noisy.png --output clean.png --keep-size
model:
  input: [3, 512, 512]
  layers:
    - median_pool: {kernel: 5, stride: 1, pad: 2}
