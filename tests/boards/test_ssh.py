"""The whole check, through a real sshd."""

import json
import signal
from xml.etree import ElementTree

import pytest

from tests.boards.sshd import Sshd, wait_until


@pytest.fixture
def board(tmp_path, monkeypatch):
    server = Sshd(tmp_path / "board")
    monkeypatch.setenv("ESPALIER_SSH", f"ssh -F {server.folder}/ssh_config")
    yield server
    try:
        wait_until(lambda: not server.processes(), seconds=10)
    finally:
        server.close()


@pytest.fixture
def time(finished, board):
    return ["time", finished / "model.onnx", "--host", "board", "--runs", 5]


def profile(espalier, text):
    (espalier.folder / "mine.yaml").write_text(f"extends: linux\n{text}\n")
    return ["--board", "mine.yaml"]


def with_fault(espalier, fault):
    driver = f"ESPALIER_OPENCL={espalier.faulty_driver}"
    return profile(espalier, f"engine: opencl\nenvironment: [{driver}, FAULT={fault}]")


def test_a_budget_is_met_or_missed_and_files_are_sent_once(espalier, board, time):
    first = espalier(*time, "--budget-ms", 1e6)
    device = espalier.json("devices", "--host", "board")["devices"][-1]["name"]
    assert f"PASS on linux at board ({device}, " in first.stdout
    assert first.stderr.count("sending") == 2

    second = espalier(*time, "--budget-ms", 1e-4, "--json", "--junit", "out.xml", status=1)
    assert "sending" not in second.stderr
    result = json.loads(second.stdout)
    assert "over the budget" in result["failures"][0] and result["shapes"][0]["error"] < 1e-5
    assert {layer["kernel"] for layer in result["shapes"][0]["layers"]} > {"median_network"}
    suite = ElementTree.parse(espalier.folder / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")

    for file in board.home.glob(".cache/espalier/espalier-*"):
        file.write_bytes(bytes(file.stat().st_size))
    assert espalier(*time).stderr.count("sending") == 2


def test_wrong_outputs_fail_whatever_the_time(espalier, time):
    out = espalier(*time, *with_fault(espalier, "kernel"), "--budget-ms", 1e6, status=1).stdout
    assert "FAIL on mine at board" in out and "outputs differ" in out.splitlines()[-1]


def test_a_board_without_opencl_times_its_cores_but_never_in_place_of_a_gpu(espalier, time):
    absent = "environment: OCL_ICD_VENDORS=/absent"
    assert (
        espalier.json(*time, *profile(espalier, absent), "--budget-ms", 1e6)["engine"] == "native"
    )
    bare = [*time, *profile(espalier, f"{absent}\nopencl: {{device: gpu}}")]
    checked = espalier(*bare)
    assert "reference engine" in checked.stdout and "install its device's driver" in checked.stderr
    assert "without OpenCL" in espalier.error(*bare, "--budget-ms", 1e6, status=1)


def test_a_refused_connection(espalier, board, time):
    board.refuse()
    assert "Connection refused" in espalier.error(*time, "--junit", "out.xml", status=3)
    assert "refused" in ElementTree.parse(espalier.folder / "out.xml").find(".//error").text
    run = ["run", "run.yaml", "--out", "out", "--set", "boards=linux", "--host", "board"]
    assert "Connection refused" in espalier.error(*run, status=3)
    assert not (espalier.folder / "out").exists()


@pytest.mark.parametrize("ending", ["cut", "interrupt", "kill"])
def test_a_run_that_is_ended_midway_leaves_nothing_running(espalier, board, time, ending):
    process = espalier.start(*time, *with_fault(espalier, "hang"), "--junit", "out.xml")
    wait_until((board.home / "hanging").exists, seconds=120)
    assert any(".runner" in command for command in board.processes())
    if ending == "cut":
        board.cut()
    else:
        process.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
    _, err = process.communicate(timeout=30)
    assert process.returncode == {"cut": 3, "interrupt": 130, "kill": -9}[ending]
    assert ElementTree.parse(espalier.folder / "out.xml").find(".//error") is not None
    assert ending != "cut" or "connection failed during the runner" in err


def test_a_hung_runner_is_stopped_and_a_crash_is_named(espalier, time):
    process = espalier.start(*time, *with_fault(espalier, "hang"), "--timeout", 5)
    assert "timed out after 5 s" in process.communicate(timeout=60)[1] and process.returncode == 3
    assert "signal: Killed" in espalier.error(*time, *with_fault(espalier, "crash"), status=3)


def test_another_board_than_the_profiles_is_never_timed(espalier, time):
    assert "the profile is for armhf" in espalier.error(*time, "--board", "am57x", status=3)
    assert "matches 'Mali'" in espalier.error(
        *time, *profile(espalier, "opencl: {device: Mali}"), status=3
    )
    error = espalier.error(*time, *profile(espalier, "opencl: {memory: 4kB}"))
    assert "too little device memory" in error and "4.0 kB" in error


def test_paths_and_names_stay_text(espalier, board, time):
    odd = "-a b'\"$(touch made)`touch made`;*"
    flags = profile(espalier, f"folder: {json.dumps(odd)}\nopencl: {{device: {json.dumps(odd)}}}")
    assert f"matches '{odd}'" in espalier.error(*time, *flags, status=3)
    assert len(list((board.home / odd).iterdir())) == 2
    assert not list(espalier.folder.rglob("made"))
    for host in ("-V", "a b", "$(true)"):
        assert "is not a host" in espalier.error(*time[:2], f"--host={host}")


def test_a_board_keeps_only_its_newest_packs(espalier, board, time):
    for batch in range(1, 7):
        espalier(*time, "--shape", f"{batch}x1x12x12")
    assert len(list(board.home.rglob("*.pack"))) == 4


def test_tuning_on_the_board_goes_into_the_pack(espalier, time):
    env = {"ESPALIER_CACHE": str(espalier.folder / "cache")}
    pack = ["pack", time[1], "-o", "model.pack"]
    assert espalier.json(*pack, env=env)["tuned_kernels"] == 0
    espalier(*time, "--tune", env=env)
    assert espalier.json(*pack, env=env)["tuned_kernels"] == 1


def test_a_run_times_each_of_its_boards(espalier, board, finished):
    (espalier.folder / "mine.yaml").write_text(
        "vendor: Own\ntiming: {command: 'sleep 99 & wc -c <$ESPALIER_MODEL'}"
    )
    (espalier.folder / "run.yaml").write_text(
        f"model: {{from: {finished}/model.onnx}}\ntiming: {{runs: 5, budget_ms: 1e6}}\n"
        "boards: [mine.yaml, {board: linux, host: board}]"
    )
    report = espalier.json("run", "run.yaml", "--out", "out", "--host", "board")
    vendor, ours = report["boards"]
    assert vendor["shapes"][0]["p50_ms"] == (espalier.folder / "out/model.mine.onnx").stat().st_size
    assert ours["engine"] == "native" and [b["name"] for b in report["dense"]["boards"]] == [
        "linux"
    ]
    assert (
        "ms at 1x1x12x12 on linux"
        in espalier("run", "run.yaml", "--out", "out", "--host", "board", "--resume").stdout
    )
