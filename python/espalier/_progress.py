"""Hears a command while it works."""

import math
import re
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import SupportsFloat

from espalier._errors import EspalierWarning, InputError

Progress = bool | Callable[[str], object]
ScoreFunction = Callable[[Path], SupportsFloat]

BAR_WIDTH = 30


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", "?", text)


class Listener:
    """A terminal or a notebook gets a bar, and anything else a line now and then."""

    def __init__(self, progress: Progress = False, score: ScoreFunction | None = None) -> None:
        self.progress = progress
        self.function = score
        self.has_bar = progress is True and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self.bar_length = 0
        self.last_shown = time.monotonic()

    def note(self, text: str) -> None:
        self.clear()
        if callable(self.progress):
            self.progress(text)
        elif self.progress:
            print(printable(text), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self.clear()
        warnings.warn(printable(text), EspalierWarning, stacklevel=4)

    def advance(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self.last_shown < (0.2 if self.has_bar else 10):
            return
        self.last_shown = time.monotonic()
        if not self.has_bar:
            return self.note(f"{stage} {done}/{total}")
        bar = f"{printable(stage)} [{'=' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done}/{total}"
        print(f"\r{bar:{self.bar_length}}", end="", file=sys.stderr, flush=True)
        self.bar_length = len(bar)

    def clear(self) -> None:
        if self.bar_length:
            print(f"\r{'':{self.bar_length}}\r", end="", file=sys.stderr, flush=True)
        self.bar_length = 0

    def score(self, model: Path) -> float | None:
        if self.function is None:
            return None
        given = self.function(model)
        if not isinstance(given, SupportsFloat) or not math.isfinite(given):
            raise InputError(f"the score function returned {given!r}, and must return a number")
        return float(given)
