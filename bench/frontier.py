"""Accuracy against speed for timm's ResNet-18 and ResNet-50, in Espalier and in its peers.

PICTURES holds unlabelled photographs, and LABELLED is the NIPS 2017 set. The runs go in FOLDER, as
those of bench/refit.py do. Each point is one file, scored and timed in one runtime.
"""

import argparse
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from bench.chart import Point, scatter
from bench.imagenet import SIDE, labelled_batches, normalized, photographs, trained
from bench.int8_race import in_espalier, onnx_peers, race_files
from bench.ncnn_int8 import quantize_for_ncnn
from bench.ort_int8 import quantize_static
from bench.page import table, write_section
from bench.peers import Run, in_ncnn
from bench.racing import ROOT, default_device, median_ratio
from bench.refit import classifier_run, int8_file, refitting, split_pictures

MODELS = {"ResNet-18": "resnet18", "ResNet-50": "resnet50"}
# Shares of zeros: in 1x4 for int8, and scattered for floats.
IN_INT8, IN_FLOATS = (0, 0.5, 0.7, 0.8), (0.7,)
PEER_PICTURES = 128


def our_files(folder: Path, pictures: Path, model: str) -> dict[str, Path]:
    files = {"Espalier|floats|none": trained(model, folder)}
    for share in IN_FLOATS:
        run = classifier_run(folder, pictures, model, f"{share:.0%}", refitting(f"target: {share}"))
        files[f"Espalier|floats|{share:.0%}"] = run.model
    for share in IN_INT8:
        zeros = f"{share:.0%}" if share else "none"
        files[f"Espalier|int8|{zeros}"] = int8_file(folder, pictures, model, share)
    return files


def peer_runs(
    folder: Path, pictures: Path, model: str, x: np.ndarray, threads: int
) -> dict[str, Run]:
    """Those that read ONNX get both ONNX Runtime's own int8 and Espalier's dense one."""
    work = folder / f"{model}-peers"
    floats, static = work / "floats.onnx", work / "static.onnx"
    if not static.exists():
        work.mkdir(exist_ok=True)
        shutil.copyfile(trained(model, folder), floats)
        paths = photographs(split_pictures(folder, pictures) / "train")
        samples = [normalized([path]) for path in paths[:: len(paths) // PEER_PICTURES]]
        quantize_for_ncnn(floats, static, samples)
        quantize_static(floats, static, iter(samples))
    ours = int8_file(folder, pictures, model, 0)
    runs: dict[str, Run] = {}
    for kind, file in {"floats": floats, "int8": static, "Espalier's int8": ours}.items():
        runs |= {f"{peer}|{kind}|none": run for peer, run in onnx_peers(file, x, threads).items()}
        if file != ours:
            runs[f"ncnn|{kind}|none"] = in_ncnn(file, x, threads)
    return runs


def score(
    files: dict[str, Path], peers: dict[str, Run], x: np.ndarray, labelled: Path
) -> dict[str, float]:
    """The peers read `x`."""

    def one_by_one(run: Run) -> Callable[[np.ndarray], np.ndarray]:
        def answer(picture: np.ndarray) -> np.intp:
            x[0] = picture
            return run().argmax()

        return lambda batch: np.array([answer(picture) for picture in batch])

    def by_us(file: Path) -> Callable[[np.ndarray], np.ndarray]:
        return lambda batch: in_espalier(file, batch).argmax(1)

    models = {name: by_us(file) for name, file in files.items()}
    models |= {name: one_by_one(run) for name, run in peers.items()}
    right: dict[str, list[np.ndarray]] = {name: [] for name in models}
    for batch, classes in labelled_batches(labelled):
        for name, model in models.items():
            right[name].append(model(batch) == classes)
    return {name: float(np.concatenate(parts).mean()) for name, parts in right.items()}


def measure(folder: Path, pictures: Path, labelled: Path, model: str) -> list[Point]:
    threads = default_device("native")[1]
    x = np.zeros((1, 3, SIDE, SIDE), np.float32)
    files, peers = (
        our_files(folder, pictures, model),
        peer_runs(folder, pictures, model, x, threads),
    )
    saved = folder / f"{model}-peers/scores.json"
    if not saved.exists():
        saved.write_text(json.dumps(score(files, peers, x, labelled)))
    x[:] = np.random.default_rng(2).standard_normal(x.shape)
    ms = race_files(files, peers, threads, 41)
    points = []
    for name, top1 in json.loads(saved.read_text()).items():
        runtime, kind, zeros = name.split("|")
        speed = median_ratio(ms["peer"], ms[name])
        points.append(Point(runtime, kind, zeros, top1, speed, median(ms[name])))
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("folder", "pictures", "labelled"):
        parser.add_argument(name, metavar=name.upper(), type=lambda text: Path(text).resolve())
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    panels = {
        title: measure(arguments.folder, arguments.pictures, arguments.labelled, model)
        for title, model in MODELS.items()
    }
    rows = [
        [same[0].runtime, same[0].kind, same[0].zeros]
        + [text for p in same for text in (f"{p.top1:.1%}", f"**{p.speed:.2f}×** {p.ms:.1f}")]
        for same in zip(*panels.values(), strict=True)
    ]
    figures = [text for title in MODELS for text in (f"{title}: top-1", "speed")]
    text = table(["run by", "file", "zeros", *figures], rows)
    print(text)
    if arguments.write:
        write_section("frontier", text, "reference/int8")
        (ROOT / "docs/images/frontier.svg").write_text(scatter(panels))


if __name__ == "__main__":
    main()
