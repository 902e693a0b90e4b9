description: this machine
processor: its best OpenCL device
tested: true  # PoCL on x86-64
transport: local
patterns: {pay: [unstructured, block4, filters]}
