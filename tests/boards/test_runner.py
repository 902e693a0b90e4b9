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
        assert file.stat().st_size < 3e6
        needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", file).stdout)
        assert "libc" in needed and set(needed) <= {"libc", "libm", "ld"}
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
        "reference",
        True,
    )
    assert [(shape["error"] < 1e-6, shape["p95_ms"]) for shape in result["shapes"]] == [
        (True, None)
    ] * 2
    assert "emulated" in espalier.error(*command, "--budget-ms", 1e9, status=1)
    assert "no kernel was tested" in espalier("selftest", *command[2:]).stdout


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
    check_classify(espalier, pack, [qemu, "-L", f"/usr/{triplet}", program], ["reference"])


def test_the_c_example_runs_on_opencl(espalier, pack):
    check_classify(espalier, pack, [espalier.build / "bin/classify"])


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
