"""A DSP's kernels within the limits of TI's C66x, on a driver that poses as one."""

import json
import subprocess

from tests.support.small_models import node, normal, save

STACK_BYTES = 10 * 1024


def stack_of(program):
    """All its functions' frames together, as Clang lays them out for a 32-bit processor."""
    compiled = program.with_suffix(".o")
    flags = ["-x", "cl", "-cl-std=CL1.1", "--target=i686-linux-gnu", "-msse2", "-O2", "-w"]
    subprocess.run(["clang", *flags, "-fstack-usage", "-c", program, "-o", compiled], check=True)
    frames = [line.split("\t") for line in program.with_suffix(".su").read_text().splitlines()]
    assert frames and all(kind == "static" for _, _, kind in frames)
    return sum(int(size) for _, size, _ in frames)


def save_large_layers(espalier):
    """The self-test's are small. These have the largest windows that are kept on the stack."""
    nodes = [
        node("Conv", ["x", "w0"], ["a"], "wide", pads=[1] * 4),
        node("Conv", ["a", "w1"], ["b"], "depthwise", group=48, strides=[2, 2]),
        node("MaxPool", ["b"], ["c"], "pool", kernel_shape=[13, 13], pads=[6] * 4),
        node("Conv", ["c", "w2"], ["y"], "mix"),
    ]
    shapes = {"w0": (48, 40, 3, 3), "w1": (48, 1, 16, 16), "w2": (8, 48, 1, 1)}
    save(espalier, nodes, {name: normal(1, *each) for name, each in shapes.items()}, [40, 60, 90])


def test_every_kernel_keeps_to_its_limits(espalier):
    env = {
        "ESPALIER_OPENCL": str(espalier.faulty_driver),
        "FAULT": "dsp",
        "ESPALIER_CACHE": "cache",
    }
    result = json.loads(espalier.start("selftest", "--json", env=env).communicate()[0])
    assert all(case["passed"] for case in result["cases"]), result["failures"]
    assert any(case["name"].startswith("int8") for case in result["cases"])
    save_large_layers(espalier)
    (espalier.folder / "median.yaml").write_text(
        "model: {input: [2, 20, 20], layers: [median_pool: {kernel: 9, stride: 1}]}"
    )
    espalier("run", "median.yaml", "--out", "median")
    for model in ("model.onnx", "median/model.onnx"):
        assert espalier.json("time", model, "--runs", 1, env=env)["engine"] == "opencl"

    programs = list(espalier.folder.glob("program-*.cl"))
    for option in ("FETCHES", "DOTPSU4"):
        assert any(f"#define {option} 1" in program.read_text() for program in programs)
    stacks = {program.name: stack_of(program) for program in programs}
    assert {name: size for name, size in stacks.items() if size > STACK_BYTES} == {}


def test_too_much_stack_would_be_found(tmp_path):
    (tmp_path / "deep.cl").write_text(
        "__kernel void deep(__global int* x) { int all[3000];"
        "for (int i = 0; i < 3000; ++i) all[i] = x[i]; *x = all[*x]; }"
    )
    assert stack_of(tmp_path / "deep.cl") > STACK_BYTES
