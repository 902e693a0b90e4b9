description: 64-bit ARM under qemu-user
processor: none; it checks outputs only
tested: false  # It is no hardware. The tests run it.
transport: qemu
architecture: aarch64
engine: native
timing: {timeout_s: 1800}
