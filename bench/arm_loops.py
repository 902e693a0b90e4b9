"""The innermost loops of the NEON kernels, on llvm-mca's models of ARM's cores.

A model knows nothing of caches, so these are not a board's figures. The peak is what the same model
gives for multiply-adds alone. With --write, the tables go into
docs/internals/performance.md.
"""

import argparse
import re
import subprocess

from bench.page import table, write_section
from bench.racing import ROOT

CORES = ["cortex-a53", "cortex-a55", "cortex-a76"]
LOOPS = {
    "dense": r"multiply_strip\w*Li8ELi3E",
    "`sparse_block4`": r"multiply_strip\w*Li4ELi5E",
    "`sparse`": r"multiply_pairs\w*Li8E",
    "`dense_winograd`": "multiply_tilesILi8E",
}
# A pair of filters has two loops: the shorter for the blocks that both have, and one for the rest.
INTEGER_LOOPS = {
    "dense": (r"multiply_strip\w*Li8ELi3E", 0),
    "`4x4`": (r"multiply_strip\w*Li4ELi5ELb0", 0),
    "`2x4`": (r"multiply_pairs\w*Li8E", 0),
    "`1x4`": (r"multiply_pairs\w*Li8E", 1),
}
# The set that each core takes, and the instruction that ends a product of words there.
INTEGER_SETS = {
    "cortex-a53": ("neon", "sadalp"),
    "cortex-a55": ("neon_dot", "sdot"),
    "cortex-a76": ("neon_dot", "sdot"),
}
# The cross build's own objects, so the compiler and the flags are those that ship.
OBJECTS = ROOT / "build/cross/aarch64/src/runner_aarch64-build/kernels_cpu"


def disassemble(pattern: str) -> str:
    objects = list(OBJECTS.glob(pattern))
    if not objects:
        raise SystemExit("there is no build for AArch64; run scripts/test first")
    command = ["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", str(objects[0])]
    return subprocess.check_output(command, text=True)


def loops_in(listing: str, symbol: str, product: str) -> list[list[str]]:
    """The stretches that a branch repeats and that multiply, less that branch, shortest first."""
    body = re.split(rf"^\w+ <\w*{symbol}.*\n", listing, flags=re.M)[1].split("\n\n")[0]
    lines = {
        int(at, 16): text for at, text in re.findall(r"^ *(\w+):\s+(.*?)(?:\s*//.*)?$", body, re.M)
    }
    loops = [
        [text for place, text in lines.items() if int(target[1], 16) <= place < at]
        for at, branch in lines.items()
        if (target := re.match(r"(?:b\.\w+|cbn?z)\s.*?(\w+) <", branch))
    ]
    return sorted((loop for loop in loops if any(product in text for text in loop)), key=len)


def cycles(loop: list[str], core: str) -> float:
    command = [
        "llvm-mca",
        "-mtriple=aarch64",
        f"-mcpu={core}",
        "-mattr=+dotprod",
        "-iterations=100",
    ]
    printed = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", printed)[0]) / 100


def float_table() -> str:
    listing = disassemble("*/*/simd/kernels.cpp.o")
    independent = [f"fmla v{i}.4s, v30.4s, v31.s[0]" for i in range(24)]
    rows = []
    for name, symbol in LOOPS.items():
        loop = loops_in(listing, symbol, "fmla")[0]
        products = sum(text.startswith("fmla") for text in loop)
        spills = sum("[sp" in text for text in loop)
        shares = [products / 24 * cycles(independent, core) / cycles(loop, core) for core in CORES]
        rows.append(
            [name, str(products), str(len(loop)), str(spills), *(f"{s:.0%}" for s in shares)]
        )
    return table(["loop", "multiply-adds", "instructions", "spills", *CORES], rows)


def integer_table() -> str:
    rows = []
    for core, (name, product) in INTEGER_SETS.items():
        listing = disassemble(f"*/espalier_simd_{name}_integers.dir/simd/integers/kernels.cpp.o")
        loops = [loops_in(listing, symbol, product)[i] for symbol, i in INTEGER_LOOPS.values()]
        dense, *others = (
            cycles(loop, core) / sum(text.startswith(product) for text in loop) for loop in loops
        )
        shares = [f"{max(0, 1 - dense / other):.0%}" for other in others]
        rows.append([core, f"`{name}`", f"{dense:.1f}", *shares])
    blocks = [f"{block} pays above" for block in list(INTEGER_LOOPS)[1:]]
    return table(["int8", "set", "dense: cycles a product", *blocks], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    text = float_table() + "\n" + integer_table()
    print(text, end="")
    if arguments.write:
        write_section("arm_loops", text)


if __name__ == "__main__":
    main()
