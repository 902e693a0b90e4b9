description: any Linux machine that ssh reaches
processor: its GPU if it has one, or else its cores
tested: true  # x86-64, over loopback
opencl:
  install: install its device's driver
patterns: {pay: [unstructured, block4, filters], pay_in_int8: [1x4, 2x4, 4x4]}
