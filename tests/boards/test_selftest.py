"""`espalier selftest` on devices that are small, old or broken."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

SMALL = {"POCL_MAX_WORK_GROUP_SIZE": "64", "POCL_MEMORY_LIMIT": "1", "ESPALIER_MEMORY": "32MB"}
OPENCL = ["--engine", "opencl"]
KERNELS = Path(__file__).parent.parent.parent / "docs/reference/timing.md"


def untested(result):
    table = KERNELS.read_text().partition("| kernel | runs |")[2].partition("\n\n")[0]
    documented = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|[^|]*", table, re.M))))
    return documented - {kernel for case in result["cases"] for kernel in case["kernels"]}


def faulty(espalier, fault):
    """It has a cache of its own, so that no broken kernel is kept."""
    return {
        "ESPALIER_OPENCL": str(espalier.faulty_driver),
        "FAULT": fault,
        "ESPALIER_CACHE": "cache",
    }


@pytest.mark.parametrize("shape", ["vector", "wide"])
def test_every_kernel_passes_on_a_small_device_with_opencl_c_1_1(espalier, shape):
    small = SMALL | {"ESPALIER_KERNELS": shape, "ESPALIER_LOCAL_MEMORY": "32KiB"}
    process = espalier.start("selftest", *OPENCL, "--json", env=small | faulty(espalier, "old"))
    result = json.loads(process.communicate()[0])
    assert all(case["passed"] for case in result["cases"]), result["failures"]
    # What the clock says is the machine's affair; that the verdict follows it is ours.
    in_order = result["sizes"]["small_again_ms"] <= 2 * result["sizes"]["small_ms"]
    assert (result["passed"], process.returncode) == (in_order, 0 if in_order else 1)
    assert (
        sum("gives 7" in case["name"] or "gives 3" in case["name"] for case in result["cases"]) == 2
    )

    natives = {"dense_winograd", "median_selection"}
    if shape == "wide":
        assert untested(result) == natives | {"dot_products", "int8_depthwise"}
    else:
        in_floats = {kernel for kernel in untested(result) if "int8" not in kernel}
        assert in_floats == natives | {"to_floats", "dense_half"}


def test_every_native_kernel_passes_with_no_opencl(espalier, tmp_path):
    process = espalier.start("selftest", "--json", env={"OCL_ICD_VENDORS": str(tmp_path)})
    result = json.loads(process.communicate()[0])
    assert all(case["passed"] for case in result["cases"]), result["failures"]
    assert untested(result) == {"median_bisection", "dense_half"}


def test_a_broken_kernel_is_caught_and_described(espalier):
    env = (
        SMALL
        | {"ESPALIER_KERNELS": "wide", "ESPALIER_OPENCL_C": "1.1"}
        | faulty(espalier, "kernel")
    )
    out = espalier("selftest", "--junit", "out.xml", env=env, status=1).stdout
    assert re.search(
        r"Conv on 3x5x7x17 \(odd tails; dense\): at \[[\d, ]+\] expected \S+, and got \S+", out
    )
    assert re.search(r"FAIL on host \(.*Portable Computing Language \d", out)
    cases = ElementTree.parse(espalier.folder / "out.xml").findall(".//testcase")
    failed = {case.get("name").split()[0] for case in cases if case.find("failure") is not None}
    assert failed == {"Conv", "ConvTranspose", "Gemm"}


def test_a_compiler_that_crashes_costs_only_the_cases_that_need_it(espalier):
    env = SMALL | {"ESPALIER_KERNELS": "wide", "ESPALIER_OPENCL_C": "1.1"}
    ended = espalier("selftest", "--json", env=env | faulty(espalier, "compiler"), status=3)
    assert (
        "crashed (Segmentation fault) while compiling the kernel conv of tiles.cl" in ended.stderr
    )
    cases = [case for case in json.loads(ended.stdout)["cases"] if "int8" not in case["name"]]
    weighted = {"Conv", "ConvTranspose", "Gemm"}
    assert {case["op"] for case in cases if not case["passed"]} <= weighted
    spared = {case["name"] for case in cases if case["op"] == "Conv" and case["passed"]}
    assert spared == {"depthwise", "depthwise, strided"}
    assert {"MaxPool", "Softmax", "Resize"} <= {case["op"] for case in cases if case["passed"]}


@pytest.mark.parametrize(
    ("env", "shape", "numbers"),
    [
        (
            {"POCL_MEMORY_LIMIT": "1"},
            "1x1x4000x4000",
            r"a buffer of 1.0 GB, and .* allows 268.4 MB",
        ),
        ({"ESPALIER_MEMORY": "1MB"}, "64x1x28x28", r"a buffer of \d\.\d MB, and .* allows 1.0 MB"),
    ],
)
def test_a_model_that_is_too_large_is_refused_with_the_numbers(
    espalier, quickstart_model, env, shape, numbers
):
    for engine in ["opencl"] + ["native"] * ("ESPALIER_MEMORY" in env):
        flags = ["--shape", shape, "--engine", engine]
        assert re.search(numbers, espalier.error("time", quickstart_model, *flags, env=env))
