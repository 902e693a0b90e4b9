description: any Linux machine that ssh reaches
processor: its best OpenCL device
tested: true  # PoCL on x86-64, over loopback
opencl:
  install: "install its device's driver, or one for the CPU: apt install pocl-opencl-icd"
patterns: {pay: [unstructured, block4, filters]}
