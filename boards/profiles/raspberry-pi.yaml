description: Raspberry Pi 4 or 5
processor: ARM cores  # Its GPU has one compute unit. It throttles from 80 C.
tested: false
architecture: [aarch64, armhf]
engine: native
opencl:  # For --engine opencl.
  device: cpu
  install: apt install pocl-opencl-icd
patterns:
  pay: [filters]
  pay_in_int8: [1x4, 2x4, 4x4]  # By llvm-mca's models of ARM's cores. 1x4 needs over half zeros.
vector_width: 4  # NEON
limits: {memory: 1 GiB}  # The smallest model. Raise it in a profile of your own.
timing: {timeout_s: 900}
