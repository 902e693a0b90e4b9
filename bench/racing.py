"""What the benchmarks share: the program, its device, and taking turns."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).parent.parent
PROGRAM = str(ROOT / "build/bin/espalier")


def espalier(
    *arguments: object, may_fail: bool = False, launcher: Sequence[str] = ()
) -> dict[str, Any]:
    """With `may_fail`, a failed check is a result like any other."""
    command = [*launcher, PROGRAM, *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode not in ((0, 1) if may_fail else (0,)):
        raise SystemExit(f"{result.stderr}espalier ended with status {result.returncode}")
    return json.loads(result.stdout)


def default_device(engine: str | None = None) -> tuple[str, int]:
    """Its name, and the threads that a peer gets. Training takes the `engine` opencl."""
    devices = espalier("devices", *(["--engine", engine] if engine else []))["devices"]
    device = next(device for device in devices if device["default"])
    cores = len(os.sched_getaffinity(0))
    return device["name"], device["compute_units"] if device["type"] == "cpu" else cores


def median_ms(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def race(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """The first round is thrown away: it compiles, and fills the caches."""
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds + 1)]
    return {name: [result[name] for result in results[1:]] for name in contenders}


def median_ratio(above: list[float], below: list[float]) -> float:
    """Of each round's own ratio."""
    return median(a / b for a, b in zip(above, below, strict=True))
