description: NVIDIA Jetson Orin
processor: Ampere GPU  # NVIDIA has no OpenCL for it. For PoCL on its ARM cores, use linux.
vendor: TensorRT
tested: false
architecture: aarch64
reads: {encodings: dense}
patterns: {pay: ["2:4", filters], do_not_pay: [unstructured, block4]}
