"""What face-slim and MobileNetV2 lose in int8, with and without training with the rounding.

PICTURES holds unlabelled photographs, MODELS holds face-slim, CROWDS the photographs that it is
tested on, and LABELLED is the NIPS 2017 set. The runs go in FOLDER, and finished ones are reused.
"""

import argparse
from pathlib import Path

from bench.imagenet import photographs, top1, trained
from bench.page import table, write_section
from bench.refit import DETECTOR, NORMALISED, REFIT, file_name
from bench.refit_runs import finished, gathered

STAGE = (
    "{name: int8, quantize: int8, iterations: 400, batch: 8, test_every: 400, loss: match,"
    " optimizer: {lr: auto}}"
)
FORMS = {"default": "", "for a DSP": "per_channel: false, symmetric: true, float_layers: false"}


def measure(folder: Path, pictures: Path, models: Path, crowds: Path, labelled: Path) -> str:
    mobilenet = trained("mobilenetv2_100", folder)
    cases = [
        (
            "`face-slim`",
            DETECTOR,
            models / "face-slim/model.onnx",
            crowds,
            "scale: 1, mean: 127, std: 128",
        ),
        ("MobileNetV2", REFIT, mobilenet, labelled, NORMALISED),
    ]
    rows = []
    for name, config, source, test, pixels in cases:
        data = gathered(
            folder / file_name(f"{name} tested"), photographs(pictures), photographs(test)
        )
        for form, keys in FORMS.items():
            runs = [
                finished(
                    folder / file_name(f"{name} {form} {'trained' if stages else 'calibrated'}"),
                    config,
                    f"model.from={source}",
                    f"data={{format: images, path: {data}, {pixels}}}",
                    f"stages=[{stages}]",
                    f"export={{quantize: int8, encoding: dense, {keys}}}",
                )
                for stages in ("", STAGE)
            ]
            losses = [
                [1 - run.scores[key] for run in runs] for key in ("decisions_kept", "agreement")
            ]
            if source == mobilenet:
                dense = top1(source, labelled)
                losses.append([dense - top1(run.model, labelled) for run in runs])
            cells = [f"{100 * before:.1f} → **{100 * after:.1f}**" for before, after in losses]
            rows.append([name, form, *[*cells, ""][:3]])
    return table(["model", "scales", "decisions lost", "agreement lost", "top-1 lost"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("folder", "pictures", "models", "crowds", "labelled"):
        parser.add_argument(name, metavar=name.upper(), type=lambda text: Path(text).resolve())
    parser.add_argument("--write", action="store_true")
    arguments = vars(parser.parse_args())
    arguments["folder"].mkdir(parents=True, exist_ok=True)
    write = arguments.pop("write")
    text = measure(**arguments)
    print(text)
    if write:
        write_section("rounding", text, "reference/int8")


if __name__ == "__main__":
    main()
