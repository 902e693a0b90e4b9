"""Models that stay loaded, in Espalier and in ONNX Runtime, so that they can take turns."""

import subprocess
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from bench.racing import ROOT, espalier, median_ms


class Server:
    """A program in this folder that answers each request with a number."""

    def __init__(self, program: str, *arguments: Path | str) -> None:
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
    def __init__(self, model: Path, device: str = "", threads: int = 0) -> None:
        super().__init__("bench_session", model, device, str(threads))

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

    def run(self) -> np.ndarray:
        return self.session.run(None, {self.session.get_inputs()[0].name: self.x})[0]

    def check(self, output: np.ndarray) -> None:
        """Fails unless that is this model's first output."""
        expected = self.run()
        tolerance = 1e-4 * abs(expected).max()
        np.testing.assert_allclose(output.reshape(expected.shape), expected, rtol=0, atol=tolerance)

    def check_ours(self, folder: Path) -> None:
        np.save(folder / "x.npy", self.x)
        files = [folder / f"y{i}.npy" for i, _ in enumerate(self.session.get_outputs())]
        espalier("infer", self.model, "--input", folder / "x.npy", "--output", *files)
        self.check(np.load(files[0]))

    def median_ms(self, runs: int) -> float:
        return median_ms(self.run, runs)
