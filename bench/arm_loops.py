"""The innermost loops of the NEON kernels, on llvm-mca's models of ARM's cores.

A model knows nothing of caches, so these are not a board's figures. The peak is what the same model
gives for multiply-adds alone. With --write, the table goes into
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
# The cross build's own object, so the compiler and the flags are those that ship.
OBJECT = "build/cross/aarch64/src/runner_aarch64-build/kernels_cpu/*/*/simd/kernels.cpp.o"


def inner_loop(listing: str, symbol: str) -> list[str]:
    """The shortest stretch that a branch repeats and that multiplies, without that branch."""
    body = re.split(rf"^\w+ <\w*{symbol}.*\n", listing, flags=re.M)[1].split("\n\n")[0]
    lines = {
        int(at, 16): text for at, text in re.findall(r"^ *(\w+):\s+(.*?)(?:\s*//.*)?$", body, re.M)
    }
    loops = [
        [text for place, text in lines.items() if int(target[1], 16) <= place < at]
        for at, branch in lines.items()
        if (target := re.match(r"(?:b\.\w+|cbn?z)\s.*?(\w+) <", branch))
    ]
    return min((loop for loop in loops if any("fmla" in text for text in loop)), key=len)


def cycles(loop: list[str], core: str) -> float:
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100"]
    printed = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", printed)[0]) / 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    objects = list(ROOT.glob(OBJECT))
    if not objects:
        raise SystemExit("there is no build for AArch64; run scripts/test first")
    command = ["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", str(objects[0])]
    listing = subprocess.check_output(command, text=True)
    independent = [f"fmla v{i}.4s, v30.4s, v31.s[0]" for i in range(24)]
    rows = []
    for name, symbol in LOOPS.items():
        loop = inner_loop(listing, symbol)
        products = sum(text.startswith("fmla") for text in loop)
        spills = sum("[sp" in text for text in loop)
        shares = [products / 24 * cycles(independent, core) / cycles(loop, core) for core in CORES]
        rows.append(
            [name, str(products), str(len(loop)), str(spills), *(f"{s:.0%}" for s in shares)]
        )
    text = table(["loop", "multiply-adds", "instructions", "spills", *CORES], rows)
    print(text, end="")
    if arguments.write:
        write_section("arm_loops", text)


if __name__ == "__main__":
    main()
