"""The commands of every guide do what its page says. reader.py tells how a page is read."""

import functools
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.boards.sshd import Sshd
from tests.conftest import BUILD, ROOT
from tests.docs.reader import Terminal, follow

GUIDES = ROOT / "docs/guides"


def checkout_in(folder):
    """What the guides use of a checkout that has been built. The configs name paths in it."""
    shutil.copytree(ROOT / "configs", folder / "configs")
    for name in "examples", "runtime":
        (folder / name).symlink_to(ROOT / name)
    (folder / "build").symlink_to(BUILD.resolve())
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """`python3` has the peers, and `ssh` reaches the test's own sshd whatever host it is given."""
    tools = tmp_path_factory.mktemp("tools")
    board = Sshd(tools / "board")
    ssh = f'#!/bin/sh\nexec {shutil.which("ssh")} -F {board.folder}/ssh_config "$@"\n'
    (tools / "ssh").write_text(ssh)
    (tools / "ssh").chmod(0o755)
    path = os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]])
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    yield os.environ | as_root | {"PATH": path, "ESPALIER_SSH": str(tools / "ssh")}
    board.close()


@pytest.fixture(scope="module")
def followed(tmp_path_factory, environment):
    """Follows a guide once, in a checkout of its own, and gives the folder in which it ends."""

    @functools.cache
    def folder_after(name):
        terminal = Terminal(checkout_in(tmp_path_factory.mktemp(name)), environment)
        follow(GUIDES / f"{name}.md", terminal)
        return terminal.folder

    return folder_after


def report_of(run):
    return json.loads((run / "report.json").read_text())


@pytest.mark.parametrize("name", sorted(page.stem for page in GUIDES.glob("*.md")))
def test_the_guide_can_be_followed_to_its_end(followed, name):
    assert list(followed(name).glob("**/model.onnx"))


def test_the_guide_takes_a_pytorch_model_to_a_pruned_one(followed):
    folder = followed("pytorch")
    operators = {node.op_type for node in onnx.load(folder / "model.onnx").graph.node}
    assert "BatchNormalization" in operators
    report = report_of(folder / "pruned")
    assert report["stages"][0]["sparsity"] >= 0.8
    assert report["export"]["accuracy"] >= 0.9
    assert report["export"]["bytes"] < report["export"]["dense_bytes"] / 2
    assert np.load(folder / "logits.npy").argmax() == 0  # "blue" is the first by name.
    assert report_of(folder / "matched")["export"]["decisions_kept"] >= 0.9


def test_the_denoiser_removes_most_of_the_noise(followed):
    folder = followed("examples")
    noisy, clean = (np.load(folder / f"signals/test_{side}.npy")[:, None] for side in "xy")
    session = onnxruntime.InferenceSession(folder / "denoiser/model.onnx")
    (denoised,) = session.run(None, {"input": noisy.astype(np.float32)})
    error = np.sqrt(np.mean((denoised - clean) ** 2))
    report = report_of(folder / "denoiser")
    assert report["stages"][-1]["sparsity"] >= 0.8
    assert report["export"]["rmse"] == pytest.approx(error, rel=1e-4)
    assert error < 0.11
