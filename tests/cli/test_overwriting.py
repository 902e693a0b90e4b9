"""No command writes over a file of another kind, and each may write over its own."""

import shutil

import numpy as np
import pytest

from tests.support import caffemodel

NETWORK = """input: "x" input_shape { dim: [1, 1, 12, 12] }
layer { name: "y" type: "Convolution" bottom: "x" top: "y"
        convolution_param { num_output: 1 kernel_size: 1 bias_term: false } }"""
MODEL = ("net.prototxt", "--weights", "net.caffemodel")

WRITERS = {
    "a.onnx": ("export", *MODEL, "-o"),
    "a.caffemodel": ("export", *MODEL, "-o"),
    "a.npy": ("infer", *MODEL, "--engine", "reference", "--input", "x.npy", "--output"),
    "a.png": ("infer", *MODEL, "--engine", "reference", "--input", "x.npy", "--output"),
    "a.pack": ("pack", *MODEL, "-o"),
    "a.yaml": ("convert", "solver.prototxt", "--force", "-o"),
    "a.xml": ("time", *MODEL, "--runs", "1", "--junit"),
    "a.json": ("time", *MODEL, "--runs", "1", "--trace"),
}


@pytest.fixture
def folder(espalier):
    folder = espalier.folder
    (folder / "net.prototxt").write_text(NETWORK)
    (folder / "solver.prototxt").write_text('net: "net.prototxt" max_iter: 1 base_lr: 0.1')
    weights = caffemodel.layer("y", "Convolution", [np.ones((1, 1, 1, 1))])
    (folder / "net.caffemodel").write_bytes(weights)
    np.save(folder / "x.npy", np.ones((1, 1, 12, 12), "f4"))
    return folder


def assert_refused(espalier, command, path, message):
    before = path.read_bytes()
    assert message in espalier.error(*command, path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_replaces_only_its_own_kind(espalier, folder, name):
    (folder / name).touch()
    for _ in range(2):
        espalier(*WRITERS[name], name)
    assert (folder / name).stat().st_size > 0
    for other in (
        b"7767517\n2 2\n",
        b'<?xml version="1.0"?><net/>',
        b'{"version": 1}',
        b"\x08\x01",
    ):
        (folder / name).write_bytes(other)
        assert_refused(espalier, WRITERS[name], folder / name, "would be lost")


@pytest.mark.parametrize("name", ["a.onnx", "a.npy", "a.yaml", "a.xml", "a.json"])
def test_a_name_of_another_kind_is_refused_even_if_it_is_free(espalier, folder, name):
    for other in ("m.param", "m.CKPT", "m.npy" if name == "a.onnx" else "m.onnx"):
        assert f"end it in {name[1:]}" in espalier.error(*WRITERS[name], other)
        assert not (folder / other).exists()


def test_a_name_of_no_kind_is_judged_by_what_it_holds(espalier, folder):
    for _ in range(2):
        espalier(*WRITERS["a.onnx"], "model.tmp")
    assert_refused(espalier, WRITERS["a.npy"], folder / "model.tmp", "other than a NumPy array")


def test_a_runs_files_are_its_own(espalier, folder, finished):
    run = shutil.copytree(finished, folder / "earlier")
    (folder / "link").symlink_to(run)
    for name, own in {
        "a.onnx": "model.onnx",
        "a.yaml": "config.yaml",
        "a.json": "report.json",
    }.items():
        for path in (run / own, folder / "link" / own):
            assert_refused(espalier, WRITERS[name], path, "a run's own")
    espalier(*WRITERS["a.onnx"], run / "dense.onnx")


def test_a_config_beside_a_model_makes_no_run(espalier, folder):
    shutil.copy(folder / "run.yaml", folder / "config.yaml")
    for _ in range(2):
        espalier(*WRITERS["a.onnx"], "model.onnx")
