description: TI AM57x
processor: C66x DSP
tested: false
architecture: armhf
opencl:
  device: accelerator
  work_group: 128  # It reports 2^30.
  local_memory: 128 KiB
  install: use an image of TI's Processor SDK Linux that has its OpenCL runtime
patterns: {pay: [filters]}
limits: {memory: 2 GiB}  # All the DDR that the chip can have.
timing: {timeout_s: 1800}  # Kernels are compiled on the board's own ARM cores.
