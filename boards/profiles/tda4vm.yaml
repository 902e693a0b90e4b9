# From the operator list of TI's edgeai-tidl-tools. Some of its releases take Min: to allow it, extend
# this profile and set `without`.
description: TI TDA4VM
processor: C7x DSP and MMA
vendor: TIDL
tested: false
architecture: aarch64
reads:
  encodings: dense
  opset: 19
  fixed_shape: true
  without: [Min]
  rules: [zero_padding, unit_slice_steps, two_spatial_axes, equal_strides, undilated_pools]
patterns: {pay: [filters]}
