description: Rockchip RK3588
processor: Mali-G610 GPU  # For its NPU, see rk3588-npu.
tested: false
architecture: aarch64
opencl:
  device: Mali
  work_group: 1024
  local_memory: 32 KiB
  install: install Rockchip's libmali for the G610, and ocl-icd-libopencl1
patterns: {pay: [filters]}
limits: {memory: 4 GiB}  # A small board. Raise it in a profile of your own.
