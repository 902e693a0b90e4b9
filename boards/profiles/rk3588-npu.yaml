# From the operator list of RKNN-Toolkit2 2.3. Its sparse inference is for the RK3576 alone.
description: Rockchip RK3588
processor: NPU
vendor: RKNN
tested: false
architecture: aarch64
reads:
  encodings: dense
  opset: 19
  fixed_shape: true
  without: [TopK, Abs]
  rules: [rknn_layers]
patterns: {pay: [filters], do_not_pay: [unstructured, block4, "2:4"]}
