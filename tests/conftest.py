"""Runs the program as a user would, in a folder of the test's own."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
PROGRAM = os.environ.get("ESPALIER", str(ROOT / "build/bin/espalier"))

BUILD = Path(PROGRAM).parent.parent

SMALL_CONFIG = """\
data: {format: npy, path: data}
model:
  input: [1, 12, 12]
  layers:
    - conv: {channels: 8, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - median_pool: {kernel: 3, stride: 2, pad: 1}
    - conv: {channels: 24, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - max_pool: {kernel: 2}
    - linear: {features: 5}
stages:
  - name: dense
    epochs: 2
    batch: 32
    optimizer: {type: sgd, lr: 0.02, momentum: 0.9, weight_decay: 5.0e-4}
  - name: prune
    epochs: 3
    batch: 32
    optimizer: {type: adam, lr: 0.003, lr_schedule: cosine}
    sparsity: {target: 0.8, start_factor: 0.3, step_factor: 0.1}
"""


class Espalier:
    quickstart = ROOT / "configs/quickstart.yaml"
    build = BUILD
    faulty_driver = BUILD / "lib/libfaulty_driver.so"

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None, launcher=(), **options):
        return subprocess.Popen(
            [*launcher, PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def __call__(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate()
        assert process.returncode == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, status=2, **options):
        """The one error message of a command that fails."""
        err = self(*arguments, status=status, **options).stderr
        assert err.count("error: ") == 1, err
        return err[err.index("error: ") :]

    def infer(self, model, x, *flags):
        np.save(self.folder / "x.npy", x)
        self("infer", model, "--input", "x.npy", "--output", "y.npy", *flags)
        return np.load(self.folder / "y.npy")

    def write_data(self, train, test):
        (self.folder / "data").mkdir(exist_ok=True)
        for split, (x, y) in {"train": train, "test": test}.items():
            np.save(self.folder / f"data/{split}_x.npy", x)
            np.save(self.folder / f"data/{split}_y.npy", y)

    def write_small_job(self):
        """run.yaml, and noisy images whose class is the place of a bright band."""
        random = np.random.default_rng(1)
        y = np.arange(420) % 5
        x = random.integers(0, 128, (420, 12, 12), dtype=np.uint8)
        for image, label in zip(x, y, strict=True):
            image[2 * label : 2 * label + 3] += 100
        self.write_data((x[:320], y[:320]), (x[320:], y[320:]))
        (self.folder / "run.yaml").write_text(SMALL_CONFIG)
        return self


@pytest.fixture
def espalier(tmp_path):
    return Espalier(tmp_path).write_small_job()


@pytest.fixture
def reference_data():
    """The folder of files made by others."""
    if "ESPALIER_REFERENCE_DATA" not in os.environ:
        pytest.skip("ESPALIER_REFERENCE_DATA is not set")
    return Path(os.environ["ESPALIER_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder of a whole small run. Tests only read it."""
    program = Espalier(tmp_path_factory.mktemp("finished")).write_small_job()
    timing = "timing={shapes: [1x1x12x12, 32x1x12x12], runs: 5}"
    result = program("run", "run.yaml", "--out", "out", "--set", "boards=[host]", "--set", timing)
    (program.folder / "stdout.txt").write_text(result.stdout)
    return program.folder / "out"


@pytest.fixture(scope="session")
def quickstart_model(tmp_path_factory):
    """The quickstart's network, untrained and pruned to 80%."""
    program = Espalier(tmp_path_factory.mktemp("quickstart"))
    split = np.random.default_rng(1).integers(0, 256, (10, 28, 28), dtype=np.uint8), np.arange(10)
    program.write_data(split, split)
    stage = (
        "{iterations: 1, batch: 2, optimizer: {lr: 0}, sparsity: {target: 0.8, start_factor: 0.8}}"
    )
    changes = ["data={format: npy, path: data}", f"stages=[{stage}]", "boards=[]"]
    program("run", program.quickstart, "--out", "out", *(f"--set={change}" for change in changes))
    return program.folder / "out/model.onnx"
