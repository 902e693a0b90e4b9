# From supported_ops_rts_versions.md in TI's edgeai-tidl-tools 11.0. Later releases take more, such as
# Min: to allow that, extend this profile and set `without` and `rules`.
description: TI TDA4VM
processor: C7x DSP and MMA
vendor: TIDL
tested: false
architecture: aarch64
reads:
  encodings: dense
  opset: 19
  fixed_shape: true
  value_info: true
  int8: {symmetric: true, per_channel: false}
  fallback: the ARM core
  without: [Min, TopK, ReduceMean, GlobalMaxPool, LogSoftmax, Cast, Identity, ReduceSum, Softplus,
            InstanceNormalization, Gather, Expand, SpaceToDepth, Cos]
  rules: [zero_padding, unit_slice_steps, two_spatial_axes, equal_strides, undilated_pools,
          c7x_convolutions, c7x_transposed_convolutions, c7x_pools, c7x_resizes, c7x_arithmetic,
          c7x_axes]
patterns: {pay: [filters]}
