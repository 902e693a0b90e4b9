"""A model that stays loaded in a process of its own, so that it can take turns with another."""

import subprocess
from pathlib import Path
from typing import Self

from bench.racing import ROOT


class LoadedModel:
    """The other end is session.cpp."""

    def __init__(self, model: Path) -> None:
        command = [ROOT / "build/bin/bench_session", model]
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

    def median_ms(self, runs: int) -> float:
        return self.ask("run", runs)
