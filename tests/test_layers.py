"""The layering of docs/internals/architecture.md, enforced on every #include."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    ["base"],
    ["graph"],
    ["data", "engine", "formats", "sparsity"],
    ["kernels_cl", "kernels_cpu"],
    ["export", "runtime"],
    ["boards", "trainer"],
    ["pipeline"],
    ["cli", "python"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
ON_BOARD = r"(base|graph|engine|runtime|kernels_cpu|kernels_cl(?!/train)|boards/runner)/"


def sources(folder):
    """Each file's path, and its text."""
    found = (p for p in (ROOT / folder).rglob("*") if p.suffix in {".h", ".cpp", ".cl"})
    return {path.relative_to(ROOT).as_posix(): path.read_text() for path in found}


def includes(*folders):
    return [
        (source, included)
        for folder in folders
        for source, text in sources(folder).items()
        for included in re.findall(r'#include "([^"]+)"', text)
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


def test_folders_and_their_rooms_have_no_circle():
    needs = defaultdict(set)
    for source, included in includes(*LEVEL):
        if not included.endswith("_generated.h"):
            needs[Path(source).parent] |= {Path(included).parent} - {Path(source).parent}
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) > len(LEVEL)


def test_the_runtime_sees_engines_only_through_the_seam():
    naming = {"runtime/engine_choice.h", "runtime/c_api/espalier.h"}  # Where users choose one.
    names_opencl = re.compile(r"kernels_cl/|<CL/|\bcl_\w+|\bcl[A-Z]\w+|\bOpenCl\w*")
    for source, text in (sources("engine") | sources("runtime")).items():
        if source != "runtime/open_engine.cpp":
            assert not names_opencl.search(text), source
        if source.startswith("runtime/") and source.endswith(".h") and source not in naming:
            assert "opencl" not in text.lower(), source


def test_callers_of_the_commands_need_no_opencl_headers():
    included = defaultdict(set)
    for source, header in includes(*LEVEL):
        included[source].add(header)
    reached = list(sources("cli"))
    for source in reached:
        for header in included[source] - set(reached):
            assert "<CL/" not in (ROOT / header).read_text(), f"through {source}"
            reached.append(header)
    assert "pipeline/commands/on_configs.h" in reached


def test_inference_needs_nothing_that_a_board_lacks():
    for source, included in includes(
        "engine", "kernels_cl", "kernels_cpu", "runtime", "boards/runner"
    ):
        if re.match(ON_BOARD, source):
            assert re.match(ON_BOARD, included), source


def test_only_the_command_lines_print():
    printing = re.compile(r"\b(std::(cout|cerr|clog)|fmt::print|f?printf|f?puts|stdout|stderr)\b")
    for folder in LEVEL.keys() - {"cli"}:
        for source, text in sources(folder).items():
            if source != "boards/runner/main.cpp":
                assert not printing.search(re.sub(r"//.*", "", text)), source
