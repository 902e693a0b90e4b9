"""timm's trained ResNet-18 through configs/int8.yaml, beside ONNX Runtime's quantize_static.

    scripts/bench int8 make FOLDER PICTURES     the float model, and both int8 files
    scripts/bench int8 score FOLDER LABELLED    their top-1, in Espalier and in ONNX Runtime
    scripts/bench int8 time FOLDER              their speed in ONNX Runtime, in turns

PICTURES is a folder of unlabelled photographs. LABELLED is the NIPS 2017 set, with images.csv and
images/. With --write, a table goes into docs/reference/int8.md.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from onnxruntime import quantization

from bench.imagenet import SIDE, labelled_batches, normalized, photographs, trained
from bench.loaded import LoadedPeer
from bench.page import table, write_section
from bench.racing import ROOT, espalier, median_ratio, race

CONFIG = ROOT / "configs/int8.yaml"
# quantize_static takes each tensor's least and greatest value, which more pictures only widen.
PEER_PICTURES = 128
RUNS = 5

FLOATS, OURS, THEIRS = "floats", "Espalier's int8", "`quantize_static`'s int8"
FILES = {FLOATS: "resnet18.onnx", OURS: "run/model.onnx", THEIRS: "quantize_static.onnx"}


class PeerSamples(quantization.CalibrationDataReader):
    def __init__(self, pictures: Path) -> None:
        paths = photographs(pictures)
        step = max(1, len(paths) // PEER_PICTURES)
        self.left: Iterator[Path] = iter(paths[::step][:PEER_PICTURES])

    def get_next(self) -> dict[str, np.ndarray] | None:
        path = next(self.left, None)
        return None if path is None else {"input": normalized([path])}


def make(folder: Path, pictures: Path) -> None:
    """Keeps whichever of the files are there."""
    folder.mkdir(parents=True, exist_ok=True)
    source, ours, theirs = trained("resnet18", folder), folder / FILES[OURS], folder / FILES[THEIRS]
    if not ours.exists():
        changes = [f"--set=model.from={source}", f"--set=data.path={pictures}"]
        espalier("run", CONFIG, *changes, "--out", ours.parent)
    if not theirs.exists():
        quantization.quantize_static(
            source,
            theirs,
            PeerSamples(pictures),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,
        )


def classes_in_espalier(model: Path, x: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as name:
        inputs, outputs = Path(name, "x.npy"), Path(name, "y.npy")
        np.save(inputs, x)
        espalier("infer", model, "--input", inputs, "--output", outputs)
        return np.load(outputs).argmax(1)


def score(folder: Path, labelled: Path) -> str:
    sessions = {key: onnxruntime.InferenceSession(folder / name) for key, name in FILES.items()}
    parts: dict[tuple[str, str], list[np.ndarray]] = {}
    answers = []
    for x, answer in labelled_batches(labelled):
        answers.append(answer)
        for key, session in sessions.items():
            classes = session.run(None, {"input": x})[0].argmax(1)
            parts.setdefault((key, "ONNX Runtime"), []).append(classes)
            if key == OURS:
                classes = classes_in_espalier(folder / FILES[key], x)
                parts.setdefault((key, "Espalier"), []).append(classes)
    found = {key: np.concatenate(classes) for key, classes in parts.items()}
    floats, labels = found[FLOATS, "ONNX Runtime"], np.concatenate(answers)
    lines = [
        [*key, f"{(classes == labels).mean():.1%}", f"{(classes == floats).mean():.1%}"]
        for key, classes in found.items()
    ]
    return table(["file", "run by", "top-1", "the floats' decisions kept"], lines)


def time(folder: Path, threads: int, rounds: int) -> str:
    x = np.random.default_rng(1).standard_normal((1, 3, SIDE, SIDE), dtype=np.float32)
    peers = {key: LoadedPeer(folder / name, x, threads) for key, name in FILES.items()}
    ms = race({key: partial(peer.median_ms, RUNS) for key, peer in peers.items()}, rounds)
    lines = [
        [
            key,
            f"{(folder / name).stat().st_size:,}",
            f"{median(ms[key]):.2f}",
            f"{median_ratio(ms[THEIRS], ms[key]):.2f}×",
        ]
        for key, name in FILES.items()
    ]
    return table(["file", "bytes", f"ms on {threads} threads", "speed"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["make", "score", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if arguments.step == "time":
        text = time(folder, arguments.threads, arguments.rounds)
    elif arguments.data is None:
        parser.error(f"{arguments.step} needs a folder of photographs")
    elif arguments.step == "score":
        text = score(folder, arguments.data)
    else:
        make(folder, arguments.data.resolve())
        return
    print(text)
    if arguments.write:
        write_section("int8", text, "reference/int8", part=arguments.step)


if __name__ == "__main__":
    main()
