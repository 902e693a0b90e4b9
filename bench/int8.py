"""timm's trained ResNet-18 through configs/int8.yaml, beside ONNX Runtime's quantize_static.

    scripts/bench int8 make FOLDER PICTURES     the float model, and both int8 files
    scripts/bench int8 score FOLDER LABELLED    their top-1, in Espalier and in ONNX Runtime
    scripts/bench int8 race                     seeded networks with zeros, against dense int8

PICTURES is a folder of unlabelled photographs. LABELLED is the NIPS 2017 set, with images.csv and
images/. With --write, a table goes into docs/reference/int8.md.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import onnxruntime

from bench.imagenet import labelled_batches, normalized, photographs, trained
from bench.int8_race import in_espalier, race_table
from bench.ort_int8 import quantize_static
from bench.page import table, write_section
from bench.racing import ROOT, espalier

CONFIG = ROOT / "configs/int8.yaml"
# quantize_static takes each tensor's least and greatest value, which more pictures only widen.
PEER_PICTURES = 128

FLOATS, OURS, THEIRS = "floats", "Espalier's int8", "`quantize_static`'s int8"
FILES = {FLOATS: "resnet18.onnx", OURS: "run/model.onnx", THEIRS: "quantize_static.onnx"}


def make(folder: Path, pictures: Path) -> None:
    """Keeps whichever of the files are there."""
    folder.mkdir(parents=True, exist_ok=True)
    source, ours, theirs = trained("resnet18", folder), folder / FILES[OURS], folder / FILES[THEIRS]
    if not ours.exists():
        changes = [f"--set=model.from={source}", f"--set=data.path={pictures}"]
        espalier("run", CONFIG, *changes, "--out", ours.parent)
    if not theirs.exists():
        paths = photographs(pictures)
        chosen = paths[:: max(1, len(paths) // PEER_PICTURES)][:PEER_PICTURES]
        quantize_static(source, theirs, (normalized([path]) for path in chosen))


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
                classes = in_espalier(folder / FILES[key], x).argmax(1)
                parts.setdefault((key, "Espalier"), []).append(classes)
    found = {key: np.concatenate(classes) for key, classes in parts.items()}
    floats, labels = found[FLOATS, "ONNX Runtime"], np.concatenate(answers)
    lines = [
        [*key, f"{(classes == labels).mean():.1%}", f"{(classes == floats).mean():.1%}"]
        for key, classes in found.items()
    ]
    return table(["file", "run by", "top-1", "the floats' decisions kept"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["make", "score", "race"], nargs="?", default="race")
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.folder and arguments.folder.resolve()
    if arguments.step == "race":
        text = race_table(arguments.threads, arguments.rounds)
    elif folder is None:
        parser.error(f"{arguments.step} needs a folder for the models")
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
