# From the operator table of onnx-tensorrt, for TensorRT 10.
description: NVIDIA Jetson Orin
processor: Ampere GPU  # NVIDIA has no OpenCL for it. For its ARM cores, use linux.
vendor: TensorRT
tested: false
architecture: aarch64
reads:
  encodings: dense
  opset: 20
  int8: {symmetric: true, float_biases: true}
  without: [TopK]  # A median's is unsorted, and TensorRT takes only a sorted one.
  rules: [undilated_pools]
patterns: {pay: ["2:4", filters], do_not_pay: [unstructured, block4]}
