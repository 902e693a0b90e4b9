"""The kernels for GPUs on Intel's OpenCL for CPUs, which runs work-items in lanes as a GPU does.

    scripts/bench wide speed FOLDER             against the last release, and after tuning
    scripts/bench wide halves FOLDER LABELLED   a trained ResNet-18 in halves and in floats
    scripts/bench wide schedules FOLDER         the test of every schedule

FOLDER keeps Intel's runtime and the release's build. docs/reference/refit.md says what LABELLED
holds. With --write, the table goes into docs/internals/gpus.md.
"""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnx

from bench.imagenet import labelled_batches, trained
from bench.loaded import LoadedPeer
from bench.networks import NETWORKS, Zeros, build
from bench.page import table, write_section
from bench.racing import PROGRAM, ROOT, espalier, median_ratio, race

RELEASE = "e331c3f"
INTEL = ["intel-opencl-rt==2026.2.1", "intel-cmplr-lib-rt==2026.2.1", "tbb", "tcmlib", "umf"]
ROUNDS, TUNE_SECONDS = 7, 30


def use_intel(folder: Path) -> None:
    """For the programs that this one starts."""
    libraries = folder / "intel/lib"
    if not libraries.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--prefix", libraries.parent, *INTEL], check=True)
    (libraries / "intel.icd").write_text(f"{libraries}/libintelocl.so\n")
    paths = {"OCL_ICD_VENDORS": str(libraries), "LD_LIBRARY_PATH": str(libraries)}
    os.environ.update(paths, ESPALIER_KERNELS="wide")


def release_program(folder: Path) -> Path:
    source = folder / RELEASE
    program = source / "build/bin/espalier"
    if not program.exists():
        source.mkdir(exist_ok=True)
        files = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=files, cwd=source, check=True)
        for step in (["--preset", "release"], ["--build", "build", "--target", "espalier"]):
            subprocess.run(["cmake", *step], cwd=source, stdout=sys.stderr, check=True)
    return program


def answer(program: Path | str, cache: Path, *arguments: object) -> dict[str, Any]:
    """A tuning is kept in `cache`."""
    command = [str(each) for each in (program, *arguments, "--json")]
    env = os.environ | {"ESPALIER_CACHE": str(cache)}
    return json.loads(subprocess.check_output(command, env=env, stderr=subprocess.DEVNULL))


def speed_row(name: str, folder: Path, release: Path) -> list[str]:
    model, x, y = folder / "model.onnx", folder / "x.npy", folder / "y.npy"
    onnx.save(build(name, Zeros()), model)
    np.save(x, np.random.default_rng(2).uniform(-1, 1, NETWORKS[name][1]).astype(np.float32))
    programs = {"release": release, "plain": Path(PROGRAM), "tuned": Path(PROGRAM)}
    ask = {key: partial(answer, each, folder / f"cache-{key}") for key, each in programs.items()}
    ask["tuned"]("time", model, "--runs", 1, "--tune", "--tune-seconds", TUNE_SECONDS)
    for each in ask.values():
        each("infer", model, "--input", x, "--output", y)
        LoadedPeer(model, np.load(x), 0).check(np.load(y))
    layers: dict[str, list[list[dict[str, Any]]]] = {key: [] for key in programs}

    def timed(key: str) -> float:
        runs = 3 if key == "release" else 20
        (shape,) = ask[key]("time", model, "--runs", runs)["shapes"]
        layers[key].append(shape["layers"])
        return float(shape["p50_ms"])

    ms = race({key: partial(timed, key) for key in programs}, ROUNDS)
    plain, tuned = (
        np.array([[layer["ms"] for layer in each] for each in layers[key]])
        for key in ("plain", "tuned")
    )
    ratios = np.median(tuned / plain, axis=0)
    return [
        name,
        *(f"{median(each):.1f}" for each in ms.values()),
        f"**{median_ratio(ms['release'], ms['plain']):.1f}×**",
        f"{ratios[[layer['tuned'] for layer in layers['tuned'][0]]].max():.2f}",
    ]


def speed(folder: Path) -> str:
    rows = [
        speed_row(name, folder, release_program(folder)) for name in ("ResNet-18", "MobileNetV2")
    ]
    heading = ["ms", f"release `{RELEASE}`", "untuned", "tuned", "untuned, against the release"]
    return table([*heading, "worst layer, tuned over untuned"], rows)


def halves(folder: Path, labelled: Path) -> str:
    model, x, y = trained("resnet18", folder), folder / "x.npy", folder / "y.npy"
    flags = {"floats": ["--engine", "native"], "halves": ["--half"]}
    found: dict[str, list[int]] = {key: [] for key in ("labels", *flags)}
    for pictures, labels in labelled_batches(labelled):
        np.save(x, pictures)
        found["labels"].extend(labels)
        for key, own in flags.items():
            espalier("infer", model, "--input", x, "--output", y, *own)
            found[key].extend(np.load(y).argmax(1))
    rows = [
        [
            key,
            *(f"{np.equal(found[key], found[right]).mean():.1%}" for right in ("labels", "floats")),
        ]
        for key in flags
    ]
    return table(["ResNet-18", "top-1", "the floats' decisions kept"], rows)


def schedules(folder: Path) -> None:
    subprocess.run(["cmake", "--build", ROOT / "build", "-t", "schedules_test"], check=True)
    use_intel(folder)
    test = ROOT / "build/bin/schedules_test"
    subprocess.run([test, "--gtest_filter=*/wide"], check=True)
    # Work-groups of one never run the runtime's version in lanes, which is slow to compile.
    no_lanes = os.environ | {"CL_CONFIG_CPU_VECTORIZER_MODE": "1"}
    subprocess.run([test, "--gtest_filter=*/vector"], env=no_lanes, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["speed", "halves", "schedules"])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("labelled", type=Path, nargs="?")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.folder
    if arguments.step == "halves" and not arguments.labelled:
        parser.error("halves needs LABELLED")
    folder.mkdir(parents=True, exist_ok=True)
    if arguments.step == "schedules":
        return schedules(folder)
    use_intel(folder)
    text = speed(folder) if arguments.step == "speed" else halves(folder, arguments.labelled)
    print(text)
    if arguments.write:
        write_section("wide", text, "internals/gpus", arguments.step)


if __name__ == "__main__":
    main()
