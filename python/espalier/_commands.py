"""The commands. docs/reference/python.md describes them."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np

from espalier._errors import InputError, error_of
from espalier._inputs import DataLike, ModelLike, PathLike, data_path, is_path, model_path
from espalier._library import native
from espalier._progress import Listener, Progress, ScoreFunction
from espalier._results import (
    Compressed,
    Document,
    Evaluation,
    Inspection,
    Result,
    Run,
    Timing,
    compressed_of,
    evaluation_of,
    inspection_of,
    run_of,
    timing_of,
)

Numbers = float | Sequence[float]
Settings = Mapping[str, object]

# A config cannot hold a function, so it gets a command that says what is missing.
SCORED_IN_PYTHON = "echo 'this is scored by a Python function: give it as score=' >&2; exit 1"


def call(
    command: Callable[..., tuple[str | None, str | None]],
    convert: Callable[[Document], Result],
    listener: Listener,
    /,
    **flags: object,
) -> Result:
    try:
        outcome, failure = command(listener, **flags)
    finally:
        listener.clear()
    if outcome is None:
        raise error_of(str(failure))
    result = convert(json.loads(outcome))
    if failure is not None:
        raise error_of(failure, result)
    return result


def path_text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def numbers(given: Numbers | None) -> list[float] | None:
    return None if given is None else [float(each) for each in np.ravel(given)]


def shape_texts(*shapes: Sequence[int] | None) -> list[str]:
    return ["x".join(map(str, shape)) for shape in shapes if shape is not None]


def overrides(*settings: Settings | None) -> list[str]:
    def plain(value: object) -> object:
        return os.fspath(value) if isinstance(value, os.PathLike) else np.asarray(value).tolist()

    return [
        f"{key}={json.dumps(value, default=plain, ensure_ascii=False)}"
        for each in settings
        for key, value in (each or {}).items()
    ]


def arrays_section(path: str, settings: Settings | None) -> dict[str, object]:
    """Floats go in as they are, unless the settings normalise them."""
    samples = np.load(next(Path(path).glob("*_x.npy")), mmap_mode="r")
    is_set = {"data.mean", "data.std", "data.scale", "data.channels"} & set(settings or {})
    return {"format": "npy", "path": path, "normalized": samples.dtype.kind == "f" and not is_set}


def scoring(score: str | ScoreFunction | None) -> tuple[str | None, ScoreFunction | None]:
    return (SCORED_IN_PYTHON, score) if callable(score) else (score, None)


@contextmanager
def run_folder(
    out: PathLike | None, resume: bool, *inputs: object
) -> Iterator[tuple[str | None, Path]]:
    """The run's folder, and the one in it for the `inputs` that are not files, if there are any."""
    if all(each is None or is_path(each) for each in inputs):
        yield path_text(out), Path()
        return
    if out is None and resume:
        raise InputError("a run on objects in memory is found only by its folder\n  give it as out")
    folder = Path(out or f"runs/{datetime.now():%Y%m%d-%H%M%S-%f}")
    saved, begun = folder / "inputs", [folder / "search", folder / "config.yaml"]
    is_new = not saved.exists()
    if not resume and (not is_new or any(path.exists() for path in begun)):
        raise InputError(
            f"{folder}: the folder already holds a run\n"
            "  add resume=True to continue it, or choose another as out"
        )
    try:
        yield str(folder), saved
    finally:
        if is_new and not any(path.exists() for path in begun):
            shutil.rmtree(saved, ignore_errors=True)


def compress(
    model: ModelLike,
    data: DataLike,
    *,
    example: object = None,
    test_data: DataLike | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    max_drop: float | None = None,
    speedup: float | None = None,
    budget_ms: float | None = None,
    minutes: float = 20,
    board: PathLike | None = None,
    host: str | None = None,
    score: str | ScoreFunction | None = None,
    shape: Sequence[int] | None = None,
    settings: Settings | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    device: str | None = None,
    progress: Progress = True,
) -> Compressed:
    """The fastest model that loses at most `max_drop` points, which is 1 by default.

    With `speedup` or `budget_ms`, it is the most accurate one that is so fast. Raises CheckFailed,
    with the nearest result, if the goal is missed.
    """
    command, function = scoring(score)
    with run_folder(out, resume, model, data, test_data) as (folder, saved):
        return call(
            native.compress,
            compressed_of,
            Listener(progress, function),
            model=model_path(model, example, saved),
            data=data_path({"train": data, "test": test_data}, saved),
            mean=numbers(mean),
            std=numbers(std),
            max_drop=max_drop,
            speedup=speedup,
            budget_ms=budget_ms,
            minutes=minutes,
            board=path_text(board),
            host=host,
            score=command,
            shapes=shape_texts(shape),
            overrides=overrides(settings),
            out=folder,
            resume=resume,
            device=device,
        )


def run(
    config: PathLike,
    *,
    model: ModelLike | None = None,
    example: object = None,
    data: DataLike | None = None,
    test_data: DataLike | None = None,
    score: str | ScoreFunction | None = None,
    settings: Settings | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    host: str | None = None,
    device: str | None = None,
    progress: Progress = True,
) -> Run:
    """Does all that a YAML config describes. `model`, `data` and `score` replace the config's."""
    command, function = scoring(score)
    with run_folder(out, resume, model, data, test_data) as (folder, saved):
        given: dict[str, object] = {} if command is None else {"score.command": command}
        if model is not None:
            given["model.from"] = model_path(model, example, saved)
        if data is not None or test_data is not None:
            path = data_path({"train": data, "test": test_data}, saved)
            given |= (
                {"data.path": path} if is_path(data) else {"data": arrays_section(path, settings)}
            )
        return call(
            native.run,
            run_of,
            Listener(progress, function),
            config=os.fspath(config),
            overrides=overrides(given, settings),
            out=folder,
            resume=resume,
            host=host,
            device=device,
        )


def time(
    model: ModelLike,
    *,
    example: object = None,
    shapes: Sequence[Sequence[int]] = (),
    board: PathLike | None = None,
    host: str | None = None,
    budget_ms: float | None = None,
    runs: int | None = None,
    seconds: float | None = None,
    command: str | None = None,
    engine: str | None = None,
    device: str | None = None,
    threads: int | None = None,
    half: bool = False,
    progress: Progress = False,
) -> Timing:
    """Checks a model's outputs on a board, and times it. Raises CheckFailed if it fails."""
    with tempfile.TemporaryDirectory() as saved:
        return call(
            native.time,
            timing_of,
            Listener(progress),
            model=model_path(model, example, Path(saved)),
            shapes=shape_texts(*shapes),
            board=path_text(board),
            host=host,
            budget_ms=budget_ms,
            runs=runs,
            seconds=seconds,
            command=command,
            engine=engine,
            device=device,
            threads=threads,
            half=half,
        )


def eval(
    model: ModelLike,
    data: DataLike | None = None,
    *,
    example: object = None,
    config: PathLike | None = None,
    source: ModelLike | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    score: str | ScoreFunction | None = None,
    settings: Settings | None = None,
    engine: str | None = None,
    device: str | None = None,
    threads: int | None = None,
    half: bool = False,
    progress: Progress = False,
) -> Evaluation:
    """Scores a model on `data`, or on a `config`'s. With no labels it is compared with `source`."""
    command, function = scoring(score)
    with tempfile.TemporaryDirectory() as name:
        saved = Path(name)
        given: dict[str, object] = {} if command is None else {"score.command": command}
        if source is not None:
            given["model.from"] = model_path(source, example, saved)
        return call(
            native.eval,
            evaluation_of,
            Listener(progress, function),
            model=model_path(model, example, saved),
            data=None if data is None else data_path({"test": data}, saved),
            config=path_text(config),
            mean=numbers(mean),
            std=numbers(std),
            overrides=overrides(given, settings),
            engine=engine,
            device=device,
            threads=threads,
            half=half,
        )


def inspect(
    model: ModelLike,
    *,
    example: object = None,
    shape: Sequence[int] | None = None,
    board: PathLike | None = None,
) -> Inspection:
    """Describes a model's layers. Raises CheckFailed if it does not fit the `board`."""
    with tempfile.TemporaryDirectory() as saved:
        return call(
            native.inspect,
            inspection_of,
            Listener(),
            model=model_path(model, example, Path(saved)),
            shapes=shape_texts(shape),
            board=path_text(board),
        )
