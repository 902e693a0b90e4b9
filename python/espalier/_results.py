"""What the commands return. Each `document` is the whole JSON of docs/reference/json.md."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

Document = dict[str, Any]
Result = TypeVar("Result")


def made(kind: type[Result], source: Document, **others: object) -> Result:
    """The fields that `others` lacks come from the document, under their own names."""
    names = {each.name for each in fields(kind)} - set(others)  # type: ignore[arg-type]
    return kind(**{name: (source | {"document": source})[name] for name in names}, **others)


@dataclass(frozen=True, repr=False)
class Scores:
    """Each is None unless the data allows it."""

    accuracy: float | None
    mean_iou: float | None
    rmse: float | None
    map50: float | None
    map: float | None
    command_score: float | None
    decisions_kept: float | None
    new_boxes: float | None
    agreement: float | None

    def __repr__(self) -> str:
        known = (f"{name}={value:.4g}" for name, value in vars(self).items() if value is not None)
        return f"Scores({', '.join(known)})"


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    #: Two standard errors of each.
    uncertainty: Scores
    samples: int
    document: Document = field(repr=False)


@dataclass(frozen=True)
class LayerTime:
    name: str
    kernel: str
    ms: float
    zeros: float | None


@dataclass(frozen=True)
class ShapeTime:
    shape: list[int]
    runs: int
    p50_ms: float | None
    p95_ms: float | None
    layers: list[LayerTime] = field(repr=False)


@dataclass(frozen=True)
class Timing:
    """On the board `name`."""

    name: str
    device: str | None
    engine: str
    shapes: list[ShapeTime]
    document: Document = field(repr=False)


@dataclass(frozen=True)
class Layer:
    name: str
    op: str
    shape: list[int]
    weights: int
    zeros: int
    macs: int


@dataclass(frozen=True)
class Inspection:
    #: Shapes by name. A free size is -1.
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]
    weights: int
    sparsity: float
    macs: int
    bytes: int
    layers: list[Layer] = field(repr=False)
    document: Document = field(repr=False)


@dataclass(frozen=True)
class Run:
    folder: Path
    model: Path
    #: Of the exported file, on the test samples.
    scores: Scores
    boards: list[Timing] = field(repr=False)
    warnings: list[str] = field(repr=False)
    document: Document = field(repr=False)

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def config(self) -> Path:
        return self.folder / "config.yaml"


@dataclass(frozen=True)
class Drop:
    points: float
    #: Two standard errors.
    uncertainty: float | None


@dataclass(frozen=True)
class Trial:
    recipe: str
    #: On the search's own samples. None if its training diverged.
    drop: Drop | None
    #: None if the board cannot be timed. The speedup is over the source.
    ms: float | None
    speedup: float | None


@dataclass(frozen=True)
class Compressed(Run):
    recipe: str
    #: On samples that neither the fitting nor the search saw, in points of `measure`.
    drop: Drop
    measure: str
    ms: float | None
    speedup: float | None
    trials: list[Trial] = field(repr=False)
    remarks: list[str]

    @property
    def pack(self) -> Path:
        return self.folder / "model.pack"


def evaluation_of(document: Document) -> Evaluation:
    scores, margins = made(Scores, document), made(Scores, document["uncertainty"])
    return made(Evaluation, document, scores=scores, uncertainty=margins)


def timing_of(document: Document) -> Timing:
    shapes = [
        made(ShapeTime, shape, layers=[made(LayerTime, layer) for layer in shape["layers"]])
        for shape in document["shapes"]
    ]
    return made(Timing, document, shapes=shapes)


def inspection_of(document: Document) -> Inspection:
    inputs, outputs = (
        {port["name"]: port["shape"] for port in document[side]} for side in ("inputs", "outputs")
    )
    layers = [made(Layer, layer) for layer in document["layers"]]
    return made(Inspection, document, inputs=inputs, outputs=outputs, layers=layers)


def run_of(document: Document) -> Run:
    return made(
        Run,
        document,
        folder=Path(document["folder"]),
        model=Path(document["export"]["path"]),
        scores=made(Scores, document["export"]),
        boards=[timing_of(board) for board in document["boards"]],
    )


def compressed_of(document: Document) -> Compressed:
    search = document["search"]
    trials = [
        made(Trial, trial, drop=trial["drop"] and made(Drop, trial["drop"]))
        for trial in search["trials"]
    ]
    chosen = vars(trials[search["chosen"]]) | {"drop": made(Drop, search["drop"])}
    return made(Compressed, search, **vars(run_of(document)), **chosen, trials=trials)
