"""The runner and the C library: on ARM under qemu-user, by hand, and from an application."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent.parent
ARM = {
    "aarch64": ("aarch64-linux-gnu", "qemu-aarch64"),
    "armhf": ("arm-linux-gnueabihf", "qemu-arm"),
}


def run(*command, status=0):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


@pytest.fixture
def pack(espalier, quickstart_model):
    espalier("pack", quickstart_model, "-o", "model.pack")
    return espalier.folder / "model.pack"


@pytest.fixture
def release_build(espalier):
    if "ESPALIER_SANITIZE:BOOL=ON" in (espalier.build / "CMakeCache.txt").read_text():
        pytest.skip("a sanitized build has no runners for boards")


def check_classify(espalier, pack, command, device=()):
    picture = espalier.folder / "x.png"
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (40, 30), np.uint8)).save(picture)
    number, score = run(*command, pack, picture, *device).stdout.split()
    espalier("infer", pack, "--input", picture, "--output", "y.npy", "--engine", "reference")
    y = np.load(espalier.folder / "y.npy")
    assert (int(number), float(score)) == (y.argmax(), pytest.approx(y.max(), rel=1e-4))


@pytest.mark.parametrize("architecture", [*ARM, None])
def test_it_is_small_and_needs_only_the_c_library(espalier, release_build, architecture):
    prefix = (
        espalier.build / f"share/espalier/boards/{architecture}" if architecture else espalier.build
    )
    for file in (prefix / "bin/espalier-runner", prefix / "lib/libespalier_runtime.so"):
        assert file.stat().st_size < (2e6 if file.suffix == ".so" else 3e6)
        needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", file).stdout)
        assert "libc" in needed and set(needed) <= {"libc", "libm", "ld", "libdl", "libpthread"}
        versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "-V", file).stdout)
        assert max(map(int, versions)) <= (27 if architecture else 36)
    exported = re.findall(
        r"(?:GLOBAL|WEAK|UNIQUE) +DEFAULT +\d+ (\S+)",
        run("readelf", "-W", "--dyn-syms", file).stdout,
    )
    assert exported and all(name.startswith("espalier_") for name in exported)


@pytest.mark.parametrize("architecture", ARM)
def test_arm_gives_the_right_outputs_and_meets_no_budget(
    espalier, release_build, quickstart_model, architecture
):
    command = ["time", quickstart_model, "--board", f"qemu-{architecture}"]
    result = espalier.json(*command, "--shape", "1x1x28x28", "--shape", "64x1x28x28")
    assert (result["architecture"], result["engine"], result["emulated"]) == (
        architecture,
        "native",
        True,
    )
    assert [(shape["error"] < 1e-6, shape["p95_ms"]) for shape in result["shapes"]] == [
        (True, None)
    ] * 2
    assert "emulated" in espalier.error(*command, "--budget-ms", 1e9, status=1)
    assert "no OpenCL" in espalier.error(*command, "--engine", "opencl", status=3)
    assert "no kernel was tested" in espalier("selftest", *command[2:], "--engine=reference").stdout


@pytest.mark.parametrize(
    ("architecture", "instructions"),
    [("aarch64", "neon_dot"), ("aarch64", "neon"), ("armhf", "neon"), ("armhf", "plain")],
)
def test_every_arm_kernel_passes(espalier, release_build, architecture, instructions):
    env = {"ESPALIER_INSTRUCTIONS": instructions}
    process = espalier.start("selftest", "--board", f"qemu-{architecture}", "--json", env=env)
    result = json.loads(process.communicate()[0])
    assert instructions in result["driver"] and len(result["cases"]) > 100
    assert all(case["passed"] for case in result["cases"]), result["failures"]
    assert sum("int8_sparse_1x4" in case["kernels"] for case in result["cases"]) > 5


def test_all_but_training_works_with_no_opencl(espalier, finished, tmp_path):
    env = {"OCL_ICD_VENDORS": str(tmp_path)}
    model = finished / "model.onnx"
    assert espalier.json("time", model, "--runs", 3, env=env)["engine"] == "native"
    (device,) = espalier.json("devices", "--threads", 3, env=env)["devices"]
    assert (device["engine"], device["compute_units"], device["default"]) == ("native", 3, True)
    espalier("eval", model, "--config", "run.yaml", env=env)
    espalier("run", "run.yaml", "--set", f"model={{from: {model}}}", "--set", "stages=[]", env=env)
    assert "OpenCL" in espalier.error("time", model, "--engine", "opencl", env=env, status=3)


def test_flags_choose_the_engine_or_say_why_they_cannot(espalier, quickstart_model):
    time = ["time", quickstart_model, "--runs", 1]
    for flags, engine in [
        (["--device", "cpu"], "native"),
        (["--device", "0"], "opencl"),
        (["--engine", "opencl", "--device", "cpu"], "opencl"),
        (["--engine", "reference"], "reference"),
    ]:
        assert espalier.json(*time, *flags)["engine"] == engine
    assert "1 to 256" in espalier.error(*time, "--threads", 0)
    assert "--threads" in espalier.error(*time, "--engine", "opencl", "--threads", 2)
    assert "--device" in espalier.error(*time, "--engine", "native", "--device", "gpu")
    (espalier.folder / "gpu.yaml").write_text(
        "extends: host\nopencl: {device: Mali, work_group: 64}"
    )
    for flags in (["--engine", "native"], ["--device", "cpu"], ["--threads", 1]):
        assert espalier.json(*time, "--board", "gpu.yaml", *flags)["engine"] == "native"
    (espalier.folder / "one.json").write_text(json.dumps(espalier.json(*time, "--threads", 1)))
    assert "1 thread" in espalier.error(*time, "--threads", 2, "--baseline", "one.json", status=1)


@pytest.mark.parametrize("architecture", ARM)
def test_the_c_example_runs_on_arm(espalier, release_build, pack, architecture):
    triplet, qemu = ARM[architecture]
    prefix = espalier.build / "share/espalier/boards" / architecture
    program = espalier.folder / "classify"
    flags = [
        f"-I{prefix}/include",
        f"-L{prefix}/lib",
        "-lespalier_runtime",
        f"-Wl,-rpath,{prefix}/lib",
    ]
    run(
        f"{triplet}-gcc",
        "-std=c99",
        "-Wall",
        "-Werror",
        ROOT / "examples/classify/classify.c",
        "-o",
        program,
        *flags,
    )
    check_classify(espalier, pack, [qemu, "-L", f"/usr/{triplet}", program])


@pytest.mark.parametrize("device", ["native", "opencl"])
def test_the_c_example_runs_here(espalier, pack, device):
    check_classify(espalier, pack, [espalier.build / "bin/classify"], [device])


def test_a_serial_log_is_judged_on_the_host(espalier, pack, quickstart_model, finished):
    report = run(espalier.build / "bin/espalier-runner", "time", pack, "--runs", 5).stdout
    wrapped = "\r\n".join(report[i : i + 80] for i in range(0, len(report), 80))
    log = espalier.folder / "serial.log"
    log.write_text(f"\ufeff# ./espalier-runner time model.pack\r\n{{driver}}\r\n{wrapped}# ")
    p95 = espalier.json("time", "--from", log)["shapes"][0]["p95_ms"]
    assert (
        p95
        == json.loads(report)["result"]["measurement"]["shapes"][0]["timing"]["latency"]["p95_ms"]
    )
    espalier("time", quickstart_model, "--from", log, "--budget-ms", p95 * 1.01)
    log.write_text(f"PS C:\\Users\\Zo\u00eb> ssh board\r\n{wrapped}", encoding="utf-16")
    assert espalier.json("time", "--from", log)["shapes"][0]["p95_ms"] == p95
    espalier("time", "--from", log, "--budget-ms", p95 * 0.99, status=1)
    assert "another model" in espalier.error("time", finished / "model.onnx", "--from", log)
    assert "board 'am57x' is not" in espalier.error("time", "--from", log, "--board", "am57x")
    assert "engine native" in espalier.error("time", "--from", log, "--engine", "opencl")
    assert "--threads" in espalier.error("time", "--from", log, "--threads", 255)
    log.write_text(report.replace('"runs":5', '"runs":6'))
    assert "checksum" in espalier.error("time", "--from", log)
    log.write_text(f"{report}espalier-runner is at work\nSegmentation fault\n")
    assert "did not finish" in espalier.error("time", "--from", log, status=3)
    log.write_text(report)
    other = ["--shape", "2x1x28x28"]
    assert "no timing at 2x" in espalier.error("time", quickstart_model, "--from", log, *other)
    log.write_text(report[:-20])
    assert "cut short" in espalier.error("time", "--from", log)


def test_a_report_of_version_1_is_still_judged(espalier):
    stored = Path(__file__).parent / "report_v1.json"
    timing = json.loads(stored.read_text())["result"]["measurement"]["shapes"][0]["timing"]
    (shape,) = espalier.json("time", "--from", stored)["shapes"]
    assert shape["p99_ms"] == timing["latency"]["p99_ms"] and len(shape["layers"]) == len(
        timing["layers"]
    )

    baseline = espalier.json("time", "--from", stored)
    for faster, flags, status in ((1.05, [], 0), (100, [], 1), (50, ["--tolerance", 9000], 0)):
        baseline["shapes"][0] |= {
            "p50_ms": shape["p50_ms"] / faster,
            "p95_ms": shape["p50_ms"] / faster,
        }
        (espalier.folder / "old.json").write_text(json.dumps(baseline))
        espalier("time", "--from", stored, "--baseline", "old.json", *flags, status=status)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-100], lambda b: b[:5000] + bytes([b[5000] ^ 1]) + b[5001:]]
)
def test_a_damaged_pack_is_never_run(espalier, pack, damage):
    pack.write_bytes(damage(pack.read_bytes()))
    assert "damaged" in run(espalier.build / "bin/espalier-runner", "time", pack, status=2).stderr
    assert "damaged" in run(espalier.build / "bin/classify", pack, "x.png", status=2).stderr
    assert "damaged" in espalier.error("time", pack)
