"""Starts ranks, and the job that most of their tests share."""

import os

import numpy as np
from onnxruntime import InferenceSession

# A job that hangs is ended, and so fails its test.
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--timeout", "600"]

JOB = """\
data: {format: npy, path: data, crop: 10, flip: true, salt_and_pepper: 0.05, ignore_label: 4}
model:
  input: [1, 10, 10]
  layers:
    - conv: {channels: 8, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - dropout: {ratio: 0.2}
    - conv: {channels: 16, kernel: 3, stride: 2, batch_norm: true, activation: relu}
    - linear: {features: 4}
stages:
  - name: dense
    iterations: 8
    batch: 17
    optimizer: {type: sgd, lr: 0.02, momentum: 0.9, weight_decay: 5.0e-4}
  - name: prune
    iterations: 8
    batch: 7
    accumulate: 2
    distill: true
    optimizer: {type: sgd, lr: 0.01, momentum: 0.9, clip_norm: 1}
    sparsity: {target: 0.7, start_factor: 0.3, step_factor: 0.2, step_iter: 2}
export: {encoding: dense}
accuracy_floor: none
"""


def mpirun(ranks, *flags):
    return [*MPIRUN, "-n", str(ranks), *flags] if ranks > 1 else []


def write_job(espalier):
    (espalier.folder / "run.yaml").write_text(JOB)
    return espalier


def arguments(out, *changes):
    return ["run", "run.yaml", "--out", out, *(f"--set={change}" for change in changes)]


def run(espalier, ranks, out, *changes, flags=()):
    return espalier.json(*arguments(out, *changes), launcher=mpirun(ranks, *flags))


def model_bytes(espalier, out):
    return (espalier.folder / out / "model.onnx").read_bytes()


def gap(espalier, one, other):
    """The largest difference between two runs' outputs, in ONNX Runtime, over the largest."""
    x = np.random.default_rng(3).random((32, 1, 10, 10), np.float32)
    sessions = (InferenceSession(espalier.folder / out / "model.onnx") for out in (one, other))
    (first,), (second,) = (session.run(None, {"input": x}) for session in sessions)
    return np.abs(first - second).max() / np.abs(first).max()


def ranks_of(launcher):
    """The process ids of those that a launcher has started on this machine."""
    with open(f"/proc/{launcher.pid}/task/{launcher.pid}/children") as children:
        return sorted(map(int, children.read().split()))


def processor_seconds(process):
    with open(f"/proc/{process}/stat") as stat:
        fields = stat.read().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
