description: this machine
processor: its GPU if it has one, or else its cores
tested: true  # x86-64
transport: local
patterns: {pay: [unstructured, block4, filters], pay_in_int8: [1x4, 2x4, 4x4]}
