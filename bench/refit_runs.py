"""Runs of bench/refit.py, with the time and the memory that each took."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.racing import PROGRAM


@dataclass
class Run:
    folder: Path
    seconds: float
    # Linux counts in the peak of the process that started it, so this is an upper bound.
    peak_bytes: int

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def scores(self) -> dict[str, Any]:
        """Of the export, on the run's own test split."""
        return json.loads((self.folder / "report.json").read_text())["export"]

    @property
    def cost(self) -> list[str]:
        return [f"{self.seconds / 60:.1f}", f"{self.peak_bytes / 1e9:.1f}"]


def finished(folder: Path, config: Path, *changes: str) -> Run:
    """Runs the config, whether or not it passes, unless the folder holds that run already."""
    costs = folder / "costs.json"
    if not costs.exists():
        shutil.rmtree(folder, ignore_errors=True)
        flags = [f"--set={change}" for change in (*changes, "boards=[]")]
        start = time.monotonic()
        command = [PROGRAM, "run", str(config), *flags, "--out", str(folder)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise SystemExit(f"the run in {folder} did not finish")
        costs.write_text(json.dumps([time.monotonic() - start, usage.ru_maxrss * 1024]))
    return Run(folder, *json.loads(costs.read_text()))


def gathered(folder: Path, train: Sequence[Path], test: Sequence[Path]) -> Path:
    """A data set of copies of those pictures."""
    for split, paths in {"train": train, "test": test}.items():
        (folder / split).mkdir(parents=True, exist_ok=True)
        for number, path in enumerate(paths):
            shutil.copyfile(path, folder / split / f"{number:05}{path.suffix}")
    return folder
