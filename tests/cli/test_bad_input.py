"""Each fault gets one message, the right status, and costs nothing that was there."""

import resource
import shutil
import subprocess

import numpy as np
import pytest


def refused(espalier, *flags, **options):
    message = espalier.error("run", "run.yaml", "--out", "out", *flags, **options)
    assert not (espalier.folder / "out").exists()
    return message


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("momentum", "momentun", ["run.yaml:14", "momentun", "momentum"]),
        ("target: 0.8", "target: 80", ["run.yaml:19", "0.8"]),
        ("max_pool: {kernel: 2}", "max_pool: {kernel: 7}", ["run.yaml:8", "7", "1x24x6x6"]),
        ("step_factor: 0.1", "step_iter: 2000", ["run.yaml:19", "cannot reach", "step_iter to"]),
        ("step_factor: 0.1", "exclude: [conv9]", ["conv9", "conv"]),
        ("features: 5", "features: 4", ["train_y.npy", "label 4"]),
        ("input: [1, 12, 12]", "input: [3, 12, 12]", ["train_x.npy", "3x12x12"]),
        ("batch: 32", "batch: 321", ["run.yaml:11", "320"]),
        ("epochs: 3", "epochs: 3\n    loss: mse", ["run.yaml:15", "mse", "as labels"]),
        ("epochs: 3", "epochs: 3\n    freeze: [conv9]", ["run.yaml:15", "conv9"]),
        ("max_pool: {", "max_pool: {from: conv1, ", ["run.yaml:7", "nothing reads it"]),
        ("path: data", "path: absent", ["run.yaml:1", "absent"]),
        (
            "stages:",
            "boards: [host]\ntiming: {shapes: [1x1x9x9]}\nstages:",
            ["run.yaml:11", "linear1"],
        ),
    ],
)
def test_a_bad_config_is_refused_before_anything_is_written(espalier, old, new, expected):
    config = espalier.folder / "run.yaml"
    config.write_text(config.read_text().replace(old, new))
    message = refused(espalier)
    assert all(part in message for part in expected), message


def test_truncated_data(espalier):
    path = espalier.folder / "data/test_x.npy"
    path.write_bytes(path.read_bytes()[:-1])
    assert "test_x.npy" in refused(espalier)


@pytest.mark.parametrize("name", ["model.onnx", "checkpoints/00000050-prune.ckpt"])
def test_truncated_models(espalier, finished, name):
    whole = (finished / name).read_bytes()
    cut = espalier.folder / (finished / name).name
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        cut.write_bytes(whole[:length])
        assert cut.name in espalier.error("inspect", cut)
    assert cut.name in refused(espalier, "--set", f"model={{from: {cut}}}")


def test_no_device(espalier, finished):
    env = {"OCL_ICD_VENDORS": str(espalier.folder / "data")}
    assert "pocl-opencl-icd" in refused(espalier, status=3, env=env)
    assert espalier.json("selftest", "--engine", "opencl", status=3, env=env)["status"] == 3
    assert "'absent'" in espalier.error(
        "time", finished / "model.onnx", "--device", "absent", status=3
    )


def test_too_little_device_memory(espalier):
    flags = [
        "--set",
        "stages.prune.batch=320",
        "--set",
        "stages.prune.epochs=9",
        "--set",
        "model.layers.0.conv.channels=4000",
        "--set",
        "stages.prune.sparsity=null",
        "--device",
        "portable",
    ]
    message = refused(espalier, *flags, env={"POCL_MEMORY_LIMIT": "1"})
    assert "stage 'prune'" in message and "too little device memory" in message
    # The first layer's output must fit one buffer of 256 MiB.
    assert f"a batch of {2**28 // (4000 * 12 * 12 * 4)} would fit" in message
    assert refused(espalier, *flags, "--dry-run", env={"POCL_MEMORY_LIMIT": "1"}) == message


def test_a_bad_flag_is_reported_as_json_too(espalier):
    assert espalier.json("time", "m.onnx", "--runs", "many", status=2)["status"] == 2


def test_divergence_is_status_1_with_json(espalier):
    flags = ["--out", "out", "--set", "stages.prune.optimizer={type: sgd, lr: 1e38}"]
    result = espalier.json("run", "run.yaml", *flags, status=1)
    assert "diverged" in result["error"] and "00000020-dense.ckpt" in result["error"]
    assert (
        espalier.json("eval", "out/checkpoints/00000020-dense.ckpt", "--config", "run.yaml")[
            "accuracy"
        ]
        > 0.9
    )


def test_a_write_that_fails_keeps_the_earlier_file(espalier, finished):
    shutil.copy(finished / "model.onnx", espalier.folder / "old.onnx")
    message = espalier.error(
        "export", finished / "model.onnx", "-o", "old.onnx", "--encoding", "dense",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )  # fmt: skip
    assert "old.onnx: cannot write" in message
    assert (espalier.folder / "old.onnx").read_bytes() == (finished / "model.onnx").read_bytes()
    assert not list(espalier.folder.glob("*.partial"))


@pytest.fixture
def small_disk(espalier):
    disk = espalier.folder / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_disk_that_is_full_or_fills_up(espalier, small_disk, finished):
    ballast = small_disk / "ballast"
    ballast.write_bytes(bytes(1_000_000))
    assert "the disk has" in espalier.error("run", "run.yaml", "--out", "disk/out")

    ballast.unlink()
    espalier("run", "run.yaml", "--out", "disk/out")
    for late in ["model.onnx", "checkpoints/00000050-prune.ckpt"]:
        (small_disk / "out" / late).unlink()
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - 8192))
    assert "No space left" in espalier.error("run", "run.yaml", "--out", "disk/out", "--resume")

    ballast.unlink()
    assert "at iteration 20" in espalier("run", "run.yaml", "--out", "disk/out", "--resume").stderr
    assert (small_disk / "out/model.onnx").read_bytes() == (finished / "model.onnx").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("inpsect m.onnx", "inspect"),
        ("run", "CONFIG"),
        ("time m.onnx --shape 1x1xbig", "--shape"),
        ("time m.onnx --shape 1x3x12x12", "conv1"),
        ("time m.onnx --runs 0", "--runs"),
        ("time m.onnx --budget-ms nan", "--budget-ms"),
        ("time m.onnx --board moon", "host"),
        ("export m.onnx -o m.onnx", "would be lost"),
        ("export m.onnx -o 00000020.ckpt", "checkpoint"),
        ("export m.onnx -o out.onnx --encoding zip", "packed"),
        ("export m.onnx -o absent/out.onnx", "absent/out.onnx"),
        ("infer m.onnx --input x.npy --output y.npy", "needs 4 axes"),
        ("infer m.onnx --input x.npy --output x.npy", "would be lost"),
        ("infer m.onnx --input x.npy x.npy --output y.npy", "takes 1 --input"),
        ("infer m.onnx --input run.yaml --output y.npy", "PNG"),
        ("inspect m.onnx --weights x.npy", "only a .prototxt"),
        ("inspect net.caffemodel", "--weights"),
        ("export m.onnx -o out.caffemodel", "--weights"),
        ("export net.prototxt -o out.onnx", "holds no weights"),
        ("infer net.prototxt --input x.npy --output y.npy", "holds no weights"),
        ("eval net.prototxt --config run.yaml", "holds no weights"),
        ("convert run.yaml -o run.yaml --force", "would be lost"),
    ],
)
def test_bad_flags(espalier, finished, arguments, expected):
    shutil.copy(finished / "model.onnx", espalier.folder / "m.onnx")
    np.save(espalier.folder / "x.npy", np.zeros((12, 12)))
    assert expected in espalier.error(*arguments.split())
