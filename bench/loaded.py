"""Models that stay loaded, in Espalier and in ONNX Runtime, so that they can take turns."""

import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Self

import numpy as np
import onnxruntime

from bench.racing import ROOT, espalier


class Server:
    """A program in this folder that answers each request with a number."""

    def __init__(self, program: str, *arguments: Path) -> None:
        command = [ROOT / "build/bin" / program, *arguments]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, *request: object) -> float:
        assert self.process.stdin and self.process.stdout
        print(*request, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


class LoadedModel(Server):
    def __init__(self, model: Path) -> None:
        super().__init__("bench_session", model)

    def median_ms(self, runs: int) -> float:
        return self.ask("run", runs)


class LoadedPeer:
    def __init__(self, model: Path, x: np.ndarray, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Its threads would go on spinning after a run, on the cores that we need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(model, options)
        self.model = model
        self.x = x

    def check_ours(self, folder: Path) -> None:
        """Fails unless Espalier gives the same outputs."""
        np.save(folder / "x.npy", self.x)
        espalier("infer", self.model, "--input", folder / "x.npy", "--output", folder / "y.npy")
        (expected,) = self.session.run(None, {"input": self.x})
        tolerance = 1e-4 * abs(expected).max()
        np.testing.assert_allclose(np.load(folder / "y.npy"), expected, rtol=0, atol=tolerance)

    def median_ms(self, runs: int) -> float:
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            self.session.run(None, {"input": self.x})
            times.append(1000 * (time.perf_counter() - start))
        return median(times)
