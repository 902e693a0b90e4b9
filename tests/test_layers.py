"""The layering of docs/internals/architecture.md, enforced on every #include."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    ["base"],
    ["graph"],
    ["data", "formats", "kernels_cl", "sparsity"],
    ["export", "runtime"],
    ["boards", "trainer"],
    ["pipeline"],
    ["cli"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}


ON_BOARD = r"(base|graph|runtime|runtime/c_api|kernels_cl|boards/runner)/[^/]+$"


def sources(folder):
    return [p for p in (ROOT / folder).rglob("*") if p.suffix in {".h", ".cpp", ".cl"}]


def includes(folder):
    return [
        (source.relative_to(ROOT).as_posix(), included)
        for source in sources(folder)
        for included in re.findall(r'#include "([^"]+)"', source.read_text())
    ]


def test_every_folder_of_the_product_has_a_layer():
    built = {path.parent.name for path in ROOT.glob("*/CMakeLists.txt")}
    assert built - {"tests", "bench", "fuzz"} == set(LEVEL)


def test_a_folder_includes_only_from_layers_below_its_own():
    for folder, level in LEVEL.items():
        assert includes(folder)
        for source, included in includes(folder):
            other = included.split("/")[0]
            assert other == folder or LEVEL[other] < level, f"{source} includes {included}"


def test_inference_needs_nothing_that_a_board_lacks():
    for source, included in (
        includes("runtime") + includes("kernels_cl") + includes("boards/runner")
    ):
        if not source.startswith("kernels_cl/train/"):
            assert re.match(ON_BOARD, included), source


def test_only_the_command_lines_print():
    printing = re.compile(r"\b(std::(cout|cerr|clog)|fmt::print|f?printf|f?puts|stdout|stderr)\b")
    for folder in LEVEL.keys() - {"cli"}:
        for source in set(sources(folder)) - {ROOT / "boards/runner/main.cpp"}:
            assert not printing.search(re.sub(r"//.*", "", source.read_text())), source
