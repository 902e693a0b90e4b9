description: Android with Arm's GPU
processor: Mali GPU
tested: false
transport: adb
architecture: aarch64
folder: /data/local/tmp/espalier  # The shell may both write and run programs here.
environment: ["LD_LIBRARY_PATH=/vendor/lib64:/vendor/lib64/egl"]
opencl:
  device: Mali
  install: find its OpenCL library under /vendor, and name it as ESPALIER_OPENCL in a profile's environment
patterns: {pay: [filters]}
