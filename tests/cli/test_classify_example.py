"""examples/classify, against Pillow and NumPy."""

import os
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image, ImageOps

NAMES = ["bag", "ankle boot", "größe"]
MEAN, STD = np.array([100, 110, 120]), np.array([50, 60, 70])
WEIGHTS = np.random.default_rng(1).normal(0, 0.1, (3, 3 * 6 * 8)).astype(np.float32)


@pytest.fixture
def classify(espalier):
    """Runs it with a linear model that takes 6x8 pictures in BGR."""
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w"], ["y"], transB=1),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, 6, 8])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 3])
    graph = helper.make_graph(nodes, "linear", [x], [y], [numpy_helper.from_array(WEIGHTS, "w")])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    recorded = {
        "scale": "1",
        "channels": "bgr",
        "mean": ",".join(map(str, MEAN)),
        "std": ",".join(map(str, STD)),
        "classes": "\n".join(NAMES),
    }
    helper.set_model_props(model, {f"espalier.{key}": text for key, text in recorded.items()})
    onnx.save(model, espalier.folder / "model.onnx")
    espalier("pack", "model.onnx", "-o", "model.pack")

    def run(picture, device="reference", **options):
        command = [espalier.build / "bin/classify", "model.pack", picture, device]
        return subprocess.run(
            command, cwd=espalier.folder, capture_output=True, text=True, **options
        )

    return run


def scores_of(path):
    planes = ImageOps.exif_transpose(Image.open(path)).convert("RGB").split()[::-1]
    small = np.array([plane.convert("F").resize((8, 6), Image.BILINEAR) for plane in planes])
    return WEIGHTS @ ((small - MEAN[:, None, None]) / STD[:, None, None]).ravel()


def test_it_names_the_class_of_a_picture_of_any_size_and_orientation(espalier, classify):
    random = np.random.default_rng(2)
    cases = [("a.png", size, 1) for size in ((8, 6), (3, 5), (61, 40))]
    cases += [("a.jpg", (45, 32), orientation) for orientation in range(1, 9)]
    named = set()
    for name, size, orientation in cases:
        exif = Image.Exif()
        exif[0x112] = orientation
        picture = Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8)).resize(size)
        picture.save(espalier.folder / name, exif=exif, subsampling=0)
        number, score, words = classify(name).stdout.rstrip("\n").split(" ", 2)
        scores = scores_of(espalier.folder / name)
        assert (int(number), words) == (scores.argmax(), NAMES[scores.argmax()])
        # Two JPEG decoders may differ by a level.
        assert float(score) == pytest.approx(scores.max(), abs=1e-4 if "png" in name else 0.02)
        named.add(words)
    assert len(named) > 1


def test_it_compiles_in_a_daemon_with_no_home_that_ignores_its_children(espalier, classify):
    Image.effect_noise((8, 6), 50).save(espalier.folder / "a.png")
    env = {k: v for k, v in os.environ.items() if k not in ("POCL_CACHE_DIR", "XDG_CACHE_HOME")}
    result = classify(
        "a.png",
        "opencl",
        env=env | {"HOME": "/proc", "ESPALIER_CACHE": "cache"},
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )
    assert result.returncode == 0, result.stderr
    assert int(result.stdout.split()[0]) == scores_of(espalier.folder / "a.png").argmax()


@pytest.mark.parametrize("picture", ["run.yaml", "absent.png", "half.png"])
def test_what_is_no_picture_is_refused(espalier, classify, picture):
    half = espalier.folder / "half.png"
    Image.effect_noise((40, 40), 50).save(half)
    half.write_bytes(half.read_bytes()[:500])
    result = classify(picture)
    assert (result.returncode, result.stdout) == (2, "") and picture in result.stderr
