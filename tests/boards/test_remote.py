"""The whole check, through a real sshd, and through the real adb with a stand-in for its daemon."""

import json
import signal
from xml.etree import ElementTree

import pytest

from tests.boards.adbd import Adbd
from tests.boards.server import wait_until
from tests.boards.sshd import Sshd

by_adb = pytest.mark.parametrize("board", [Adbd], indirect=True)
by_both = pytest.mark.parametrize("board", [Sshd, Adbd], indirect=True)


@pytest.fixture
def board(request, tmp_path, monkeypatch):
    server = getattr(request, "param", Sshd)(tmp_path / "board")
    for name, value in server.variables.items():
        monkeypatch.setenv(name, value)
    yield server
    try:
        wait_until(lambda: not server.processes(), seconds=10)
    finally:
        server.close()


@pytest.fixture
def time(finished, board):
    return ["time", finished / "model.onnx", "--host", board.host, "--runs", 5]


@pytest.fixture
def profile(espalier, board):
    def flags(text=""):
        whole = f"extends: linux\ntransport: {board.transport}\n{text}\n"
        (espalier.folder / "mine.yaml").write_text(whole)
        return ["--board", "mine.yaml"]

    return flags


@pytest.fixture
def with_fault(espalier, profile):
    driver = f"ESPALIER_OPENCL={espalier.faulty_driver}"
    return lambda fault: profile(f"engine: opencl\nenvironment: [{driver}, FAULT={fault}]")


@by_both
def test_a_budget_is_met_or_missed_and_files_are_sent_once(espalier, board, time, profile):
    flags, name = ([], "linux") if board.transport == "ssh" else (profile(), "mine")
    time += flags
    first = espalier(*time, "--budget-ms", 1e6)
    device = espalier.json("devices", "--host", board.host, *flags)["devices"][-1]["name"]
    assert f"PASS on {name} at {board.host} ({device}, " in first.stdout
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


def test_wrong_outputs_fail_whatever_the_time(espalier, time, with_fault):
    out = espalier(*time, *with_fault("kernel"), "--budget-ms", 1e6, status=1).stdout
    assert "FAIL on mine at board" in out and "outputs differ" in out.splitlines()[-1]


def test_a_board_without_opencl_times_its_cores_but_never_in_place_of_a_gpu(
    espalier, time, profile
):
    absent = "environment: OCL_ICD_VENDORS=/absent"
    assert espalier.json(*time, *profile(absent), "--budget-ms", 1e6)["engine"] == "native"
    bare = [*time, *profile(f"{absent}\nopencl: {{device: gpu}}")]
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


@by_both
@pytest.mark.parametrize("ending", ["cut", "interrupt", "kill"])
def test_a_run_that_is_ended_midway_leaves_nothing_running(
    espalier, board, time, with_fault, ending
):
    process = espalier.start(*time, *with_fault("hang"), "--junit", "out.xml")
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


@by_both
def test_a_hung_runner_is_stopped_and_a_crash_is_named(espalier, time, with_fault):
    process = espalier.start(*time, *with_fault("hang"), "--timeout", 5)
    assert "timed out after 5 s" in process.communicate(timeout=60)[1] and process.returncode == 3
    assert "signal: Killed" in espalier.error(*time, *with_fault("crash"), status=3)


def test_another_board_than_the_profiles_is_never_timed(espalier, time, profile):
    assert "the profile is for armhf" in espalier.error(*time, "--board", "am57x", status=3)
    assert "matches 'Mali'" in espalier.error(*time, *profile("opencl: {device: Mali}"), status=3)
    error = espalier.error(*time, *profile("opencl: {memory: 4kB}"))
    assert "too little device memory" in error and "4.0 kB" in error


@by_both
def test_paths_and_names_stay_text(espalier, board, time, profile):
    odd = "-a b'\"$(touch made)`touch made`;*"
    flags = profile(f"folder: {json.dumps(odd)}\nopencl: {{device: {json.dumps(odd)}}}")
    assert f"matches '{odd}'" in espalier.error(*time, *flags, status=3)
    assert len(list((board.home / odd).iterdir())) == 2
    assert not list(espalier.folder.rglob("made"))
    for host in ("-V", "a b", "$(true)"):
        assert "is not a host" in espalier.error(*time[:2], f"--host={host}")


@by_both
def test_a_board_keeps_only_its_newest_packs(espalier, board, time, profile):
    for batch in range(1, 7):
        espalier(*time, *profile(), "--shape", f"{batch}x1x12x12")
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


@by_adb
def test_a_serial_that_adb_does_not_know_or_no_adb_at_all(espalier, time, profile):
    error = espalier(*time[:2], "--host", "absent", *profile(), status=3).stderr
    assert "'absent' not found" in error and "`adb -s absent shell true`" in error
    error = espalier.error(*time, *profile(), env={"ESPALIER_ADB": "no-adb"}, status=3)
    assert "no-adb: not found" in error


@by_adb
def test_a_silent_line_is_given_up_and_a_quiet_command_is_not(espalier, board, time, profile):
    quiet = "vendor: Own\ntiming: {command: 'sleep 17; echo 3'}"
    slow = espalier.json(*time, *profile(quiet))
    assert slow["shapes"][0]["p50_ms"] == 3
    board.is_silent = True
    assert "no answer for 15 s" in espalier.error(*time, *profile(), status=3)
    board.cut()


@by_adb
@pytest.mark.parametrize("name", ["android-mali", "android-adreno"])
def test_android_asks_for_its_ndk(espalier, board, time, name):
    board.answers("uname", "aarch64")
    board.answers("getprop", "")
    error = espalier.error(*time, "--board", name, env={"ANDROID_NDK_HOME": ""}, status=3)
    assert "set ANDROID_NDK_HOME" in error
