"""Profiles: what they say, what export makes of them, and vendors' runtimes."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
import pytest

PROFILES = Path(__file__).parent.parent.parent / "boards/profiles"
VENDORS = ["tda2", "tda4vm", "rk3588-npu", "jetson-orin"]


def model_of(espalier, *layers):
    (espalier.folder / "m.yaml").write_text(
        f"model: {{input: [3, 12, 12], layers: [{', '.join(layers)}]}}"
    )
    espalier("run", "m.yaml", "--out", "made")
    return "made/model.onnx"


def test_every_profile_is_listed_and_can_be_copied(espalier):
    boards = {board["name"]: board for board in espalier.json("boards")["boards"]}
    assert set(boards) == {path.stem for path in PROFILES.glob("*.yaml")}
    assert {name for name, board in boards.items() if board["vendor"]} == set(VENDORS)
    assert {name for name, board in boards.items() if board["tested"]} == {"host", "linux"}
    text = espalier("boards", "RK3588").stdout
    (espalier.folder / "rk3588.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert espalier.json("boards", "rk3588.yaml")["boards"] == [boards["rk3588"]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("extends: rk3588\nopencl: {devise: x}", "mine.yaml:2.*device"),
        ("extends: moon", "mine.yaml:1.*rk3588"),
        ("limits: {memory: lots}", "memory.*64kB"),
        ("environment: ['1 x=y']", "NAME=VALUE"),
        ("extends: rk3588\nthreads: 2", "mine.yaml:2.*engine: native"),
        ("transport: qemu", "one architecture"),
        ("reads: {opset: 11}", "13"),
    ],
)
def test_a_bad_profile_is_refused_at_its_line(espalier, text, words):
    (espalier.folder / "mine.yaml").write_text(text)
    assert re.search(words, espalier.error("boards", "mine.yaml"), re.S)


def test_no_board_has_a_default_host(espalier, finished):
    for board in ("am57x", "rk3588", "imx8mp", "raspberry-pi", "linux", "android-mali"):
        assert "--host" in espalier.error("time", finished / "model.onnx", "--board", board)
    assert "--host" in espalier.error("run", "run.yaml", "--set", "boards=rk3588")


@pytest.mark.parametrize("flag", ["--host", "--budget-ms", "--runs", "--tolerance", "--command"])
def test_an_empty_value_never_switches_a_check_off(espalier, finished, flag):
    assert "empty" in espalier.error("time", finished / "model.onnx", flag, "")


def test_a_flag_wins_over_a_profiles_limit(espalier, finished):
    (espalier.folder / "a&b.yaml").write_text(
        "extends: host\nlimits: {memory: 1kB, file_size: 1kB}"
    )
    command = ["time", finished / "model.onnx", "--runs", 1, "--board", "a&b.yaml"]
    assert len(espalier.json(*command, "--junit", "out.xml", status=1)["failures"]) == 2
    assert (
        ElementTree.parse(espalier.folder / "out.xml")
        .find("testsuite")
        .get("name")
        .startswith("a&b (")
    )
    espalier(*command, "--max-memory", "1MB", "--max-file-size", "1 MiB")
    fit = espalier.json("inspect", command[1], "--board", "a&b.yaml", status=1)["board"]
    assert not fit["fits"] and len(fit["obstacles"]) == 2


@pytest.mark.parametrize("batch", [1, 4])
def test_export_writes_what_tidl_reads(espalier, batch):
    layers = [
        "conv: {channels: 8, kernel: 3, batch_norm: true, activation: relu}",
        "dropout",
        "linear: {features: 5}",
    ]
    model = model_of(espalier, *layers)
    espalier("inspect", model, "--board", "tda4vm")
    espalier("export", model, "--board", "tda4vm", "-o", "out.onnx", "--shape", f"{batch}x3x12x12")
    written = onnx.load(espalier.folder / "out.onnx")
    onnx.checker.check_model(written, full_check=True)
    assert written.ir_version == 8 and written.opset_import[0].version <= 19
    assert {node.op_type for node in written.graph.node} == {"Conv", "Relu", "Flatten", "Gemm"}
    ports = [*written.graph.input, *written.graph.output]
    assert [[size.dim_value for size in port.type.tensor_type.shape.dim] for port in ports] == [
        [batch, 3, 12, 12],
        [batch, 5],
    ]
    x = np.random.default_rng(1).random((batch, 3, 12, 12), dtype=np.float32)
    (y,) = onnxruntime.InferenceSession(written.SerializeToString()).run(None, {"input": x})
    np.testing.assert_allclose(y, espalier.infer(model, x, "--engine", "reference"), atol=1e-5)


def test_export_says_which_layer_cannot_go_and_why(espalier, finished):
    export = ["export", finished / "model.onnx", "-o", "out.onnx", "--board"]
    error = espalier.error(*export, "tda4vm")
    assert all(word in error for word in ("median_pool1", "Min", "Pad", "Slice"))
    assert "median_pool1" in espalier("inspect", export[1], "--board", "tda4vm", status=1).stdout
    assert "packed" in espalier.error(*export, "jetson-orin", "--encoding", "packed")
    assert "Caffe" in espalier.error(*export, "tda2", "--outputs", "conv1.relu")
    assert not (espalier.folder / "out.onnx").exists()
    assert "median_pool1" in espalier.error("run", "run.yaml", "--set", "boards=tda4vm")


def test_an_older_opset_is_written_where_the_layers_allow(espalier, finished):
    (espalier.folder / "old.yaml").write_text("reads: {opset: 13}")
    espalier("export", finished / "model.onnx", "-o", "out.onnx", "--board", "old.yaml")
    assert onnx.load(espalier.folder / "out.onnx").opset_import[0].version == 13
    onnxruntime.InferenceSession(espalier.folder / "out.onnx")
    model = model_of(espalier, "conv: {channels: 2, kernel: 1, activation: hard_swish}")
    assert "opset 14" in espalier.error("export", model, "-o", "out.onnx", "--board", "old.yaml")


def test_a_run_warns_of_a_pattern_that_will_not_pay(espalier):
    def warnings(board, pattern="unstructured", *more):
        flags = [f"--set=boards={board}", f"--set=stages.prune.sparsity.pattern={pattern}", *more]
        return espalier.json("run", "run.yaml", "--dry-run", *flags)["warnings"]

    (warning,) = warnings("jetson-orin")
    assert "will not make the model faster" in warning and "2:4" in warning
    assert "not known to pay" in warnings("rk3588")[0]
    assert "will not make the model faster" in warnings("jetson-orin", "1x4")[0]
    assert warnings("host") == warnings("host", "1x4") == []
    int8 = "--set=export.quantize=int8"
    assert "use pattern 1x4" in warnings("host", "block4", int8)[0]
    assert warnings("host", "2x4", int8) == []


@pytest.mark.parametrize("board", VENDORS)
def test_a_vendor_refuses_a_budget_without_a_command(espalier, finished, board):
    assert "refuses a budget" in espalier.error(
        "time", finished / "model.onnx", "--board", board, "--budget-ms", 8
    )
    assert "refuses a budget" in espalier.error(
        "run", "run.yaml", "--set", f"boards={board}", "--set", "timing.budget_ms=8"
    )


def test_a_vendor_is_timed_by_the_users_command(espalier, finished):
    time = [
        "time",
        finished / "model.onnx",
        "--board",
        "jetson-orin",
        "--host=this-machine",
        "--command",
    ]
    command = 'cp "$ESPALIER_MODEL" got.onnx; echo "loading $ESPALIER_SHAPE"; seq 20'
    result = espalier.json(*time, command, "--budget-ms", 19)
    (shape,) = result["shapes"]
    assert (shape["p50_ms"], shape["p95_ms"], shape["error"]) == (10, 19, None)
    assert result["device"] == "Ampere GPU through TensorRT, says timing.command on this machine"
    assert all(
        node.op_type != "Constant" for node in onnx.load(espalier.folder / "got.onnx").graph.node
    )
    assert "outputs are not checked" in espalier(*time, "echo 7 ms").stdout
    espalier(*time, "seq 20", "--budget-ms", 18.9, status=1)
    assert "no licence" in espalier.error(*time, "echo 1; echo no licence >&2; exit 1", status=3)
    assert "printed no time" in espalier.error(*time, "echo done", status=3)
    assert "timed out" in espalier.error(*time, "sleep 600", "--timeout", 1, status=3)
