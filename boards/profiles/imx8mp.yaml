description: NXP i.MX 8M Plus
processor: Vivante GPU
tested: false
architecture: aarch64
opencl:
  device: Vivante  # Each kernel is asked for its own work-group limit.
  install: use an image of NXP's BSP that has its Vivante driver, imx-gpu-viv
patterns: {pay: [filters]}
limits: {memory: 1 GiB}  # A small module. Raise it in a profile of your own.
