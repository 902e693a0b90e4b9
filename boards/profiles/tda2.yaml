# From the layer constraints in TI's Processor SDK Linux 6.3.
# TI's library skips zeros at random places in a convolution. For OpenCL on the DSP, see am57x.
description: TI TDA2 or AM57x
processor: EVE and C66x cores
vendor: TIDL
tested: false
architecture: armhf
reads:
  format: caffe
  encodings: dense
  fixed_shape: true
  without: [Min, TopK, Sigmoid, Tanh, Exp, Sqrt, Pow, Resize]
  rules: [two_spatial_axes, eve_layers]
patterns: {pay: [unstructured, block4, "2:4", filters]}
