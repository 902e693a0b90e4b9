"""`compress`, on boards whose times do not depend on this machine's."""

import json
import signal
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.conftest import Espalier
from tests.docs.test_reference import fields_in, missing, page
from tests.support.small_models import node, normal, save
from tests.support.spare_model import (
    CLOCK,
    fresh_accuracy,
    samples,
    save_spare_model,
    write_samples,
)

COMPRESS = ["compress", "model.onnx", "--data", "samples", "--out", "out"]
UNTIMED = ["--board", "rk3588-npu"]
CLOCKED = [*UNTIMED, "--host", "this-machine", f"--set=timing.command={json.dumps(CLOCK)}"]
CLOCKED += ["--set=timing.runs=1"]
BRIEFLY = ["--minutes", "0.001"]


@pytest.fixture
def spare(espalier):
    save_spare_model(espalier)
    write_samples(espalier)
    return espalier


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    program = Espalier(tmp_path_factory.mktemp("searched"))
    save_spare_model(program)
    write_samples(program)
    program.printed = program(*COMPRESS, *UNTIMED)
    program.report = json.loads((program.folder / "out/report.json").read_text())
    return program


def chosen(report):
    return report["search"]["trials"][report["search"]["chosen"]]


def test_it_finds_the_spare_filters_and_keeps_the_accuracy(searched):
    assert chosen(searched.report)["work"] <= 0.25
    before = fresh_accuracy(searched, "model.onnx")
    assert before > 0.9
    assert fresh_accuracy(searched, "out/model.onnx") >= before - 0.01
    search = searched.report["search"]
    assert search["estimated"] and search["drop"]["points"] <= 1
    assert (search["samples"], search["search_samples"]) == (70, 70)
    assert searched.printed.stdout.endswith("PASS\n")


def test_a_vendors_board_gets_only_what_pays_there(searched):
    for config in searched.folder.glob("out/search/*/config.yaml"):
        text = config.read_text()
        assert text.count("pattern:") == text.count("pattern: filters")
    assert (searched.folder / "out/model.rk3588-npu.onnx").exists()
    assert "goes by multiply-adds" in searched.printed.stderr
    assert chosen(searched.report)["ms"] is None


def test_its_config_makes_the_same_model_again(searched):
    again = searched.json("run", "out/config.yaml", "--out", "again")
    assert again["export"]["agreement"] == searched.report["export"]["agreement"]
    made = [(searched.folder / run / "model.onnx").read_bytes() for run in ("out", "again")]
    assert made[0] == made[1]


def test_it_leaves_a_pack_and_a_chart_of_every_trial(searched):
    x, _ = samples(4, 3)
    assert (searched.infer("out/model.pack", x) == searched.infer("out/model.onnx", x)).all()
    html = (searched.folder / "out/report.html").read_text()
    drawn = html.count('<g class="tried">') + html.count('<g class="chosen">')
    assert drawn == len(searched.report["search"]["trials"])
    assert not missing(fields_in(searched.report["search"]), page("json.md"))


def test_its_folder_is_not_taken_for_another_search(searched):
    assert "add --resume" in searched.error(*COMPRESS, *UNTIMED)
    assert "not this search's" in searched.error(*COMPRESS)
    assert "holds another search" in searched.error(*COMPRESS, "--resume")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_it_goes_on_after_a_stop_to_the_same_model(spare, searched, sent):
    process = spare.start(*COMPRESS, *UNTIMED)
    next(line for line in process.stderr if line.startswith("trial 2,"))
    process.send_signal(sent)
    assert ("--resume" in process.communicate()[1]) == (sent == signal.SIGINT)
    assert process.returncode == (130 if sent == signal.SIGINT else -sent)
    assert fresh_accuracy(spare, "out/model.onnx") > 0.9
    assert not (spare.folder / "out/report.json").exists()
    assert "trial 1," not in spare(*COMPRESS, *UNTIMED, "--resume").stderr
    made = [(each.folder / "out/model.onnx").read_bytes() for each in (spare, searched)]
    assert made[0] == made[1]


def test_a_journal_of_version_1_is_resumed(spare):
    spare(*COMPRESS, *UNTIMED, *BRIEFLY)
    journal = spare.folder / "out/search/journal.json"
    pinned = json.loads(Path(__file__).with_name("journal_v1.json").read_text())
    # The model is fitted anew, and its last bits depend on the machine.
    pinned["fingerprints"][0] = json.loads(journal.read_text())["fingerprints"][0]
    journal.write_text(json.dumps(pinned))
    search = spare.json(*COMPRESS, *UNTIMED, *BRIEFLY, "--resume")["search"]
    assert search["trials"][1]["drop"] == {"points": 0.25, "uncertainty": 0.125}
    assert search["seconds"] > 1000


def test_a_trial_that_the_verdict_refuses_is_not_the_result(spare):
    spare(*COMPRESS, *UNTIMED, *BRIEFLY)
    journal = spare.folder / "out/search/journal.json"
    kept = json.loads(journal.read_text())
    kept["attempts"][1]["verdict"] = {"points": 1.5}
    journal.write_text(json.dumps(kept))
    search = spare.json(*COMPRESS, *UNTIMED, *BRIEFLY, "--resume")["search"]
    assert search["chosen"] == 0
    assert any("trial 1 was refused" in remark for remark in search["remarks"])

    search = spare.json(*COMPRESS, *UNTIMED, "--resume")["search"]
    assert search["trials"][2]["recipe"].startswith("int8 but for")
    assert "refitted, int8 but for" in search["trials"][search["chosen"]]["recipe"]


def test_int8_has_its_verdict_before_any_time_goes_on_pruning(searched):
    printed = searched.printed.stderr
    assert printed.index("on the verdict's samples, trial 1") < printed.index("forecast:")


def test_zeros_go_no_deeper_than_the_filters_that_are_left_allow(spare):
    def ladder(pattern, **targets):
        own = [{"layers": layer, "target": target} for layer, target in targets.items()]
        return {"pattern": pattern, "rungs": [{"loss": 1e-6, "time": 0.5, "targets": own}]}

    spare(*COMPRESS, *UNTIMED, *BRIEFLY)
    journal = spare.folder / "out/search/journal.json"
    ladders = [ladder("4x4", second=0.98), ladder("filters", first=0.75, second=0.75)]
    statistics = {"form": 1, "points_a_loss": 1, "ladders": ladders}
    journal.write_text(json.dumps(json.loads(journal.read_text()) | {"statistics": statistics}))
    spare.start(*COMPRESS, *UNTIMED, "--minutes", 1, "--resume").communicate()
    mixed = json.loads(journal.read_text())["attempts"][2]
    assert mixed["done"] and 0 < mixed["filter_loss"] < mixed["loss"]
    again = ["run", "out/search/2/config.yaml", "--out", "again", "--set=accuracy_floor=none"]
    assert spare.json(*again)["passed"]


def test_changed_data_is_not_resumed(spare):
    spare(*COMPRESS, *UNTIMED, *BRIEFLY)
    np.save(spare.folder / "samples/train_x.npy", samples(9, 400)[0])
    assert "has changed" in spare.error(*COMPRESS, *UNTIMED, "--resume")


def test_with_no_time_it_gives_plain_int8_and_says_so(spare):
    search = spare.json(*COMPRESS, *UNTIMED, *BRIEFLY)["search"]
    assert [trial["recipe"] for trial in search["trials"]] == ["your model, as it is", "int8"]
    assert search["chosen"] == 1 and "--minutes" in search["remarks"][0]


def test_on_this_machine_every_trial_is_timed(spare):
    write_samples(spare, labelled=True)
    report = spare.json(*COMPRESS, "--minutes", "0.2", "--set", "timing.runs=5")
    assert all(trial["ms"] > 0 for trial in report["search"]["trials"])
    assert report["search"]["measure"] == "accuracy" and report["boards"][0]["passed"]
    lost = report["source"]["accuracy"] - report["export"]["accuracy"]
    assert report["search"]["drop"]["points"] == pytest.approx(100 * lost)


def test_it_prunes_no_further_than_a_budget_needs(spare):
    assert chosen(spare.json(*COMPRESS, *CLOCKED, "--budget-ms", 1000))["work"] == 1
    assert chosen(spare.json(*COMPRESS, *CLOCKED, "--speedup", 2, "--resume"))["recipe"] == "int8"
    assert chosen(spare.json(*COMPRESS, *CLOCKED, "--budget-ms", 7, "--resume"))["ms"] <= 7
    report = spare.json(*COMPRESS, *CLOCKED, "--budget-ms", 30, "--resume")
    assert 15 < (spare.folder / "out/model.rk3588-npu.onnx").stat().st_size / 1e3 <= 30
    assert report["passed"] and fresh_accuracy(spare, "out/model.onnx") > 0.9


def test_goals_that_exclude_each_other_fail_with_the_nearest_on_either_side(spare):
    report = spare.json(*COMPRESS, *CLOCKED, "--max-drop", 0.002, "--speedup", 20, status=1)
    search = report["search"]
    assert search["drop"]["points"] <= 0.002
    assert search["trials"][search["nearest"]]["speedup"] >= 20 > chosen(report)["speedup"]
    assert "the nearest in speed is trial" in report["failures"][-1]


def test_a_layer_that_cannot_bear_int8_stays_in_floats(espalier):
    """One huge input, which no weight reads, leaves the others no levels."""
    first = normal(1, 32, 9)
    first[:, 0] = 0
    nodes = [
        node("Gemm", ["x", "w0"], ["hidden"], "first", transB=1),
        node("Gemm", ["hidden", "w1"], ["y"], "last", transB=1),
    ]
    save(espalier, nodes, {"w0": first, "w1": normal(2, 5, 32) / 8}, [9])
    (espalier.folder / "samples").mkdir()
    np.save(espalier.folder / "samples/train_x.npy", normal(3, 600, 9) * ([300] + [1] * 8))
    report = espalier.json(*COMPRESS, *UNTIMED, "--set", "export.float_layers=false")
    assert report["search"]["trials"][1]["drop"]["points"] > 3
    assert "int8 but for 1 layer" in chosen(report)["recipe"]
    stored = onnx.load(espalier.folder / "out/model.onnx").graph.initializer
    matrices = [each for each in stored if len(each.dims) == 2]
    in_floats = {9 in each.dims: each.data_type == onnx.TensorProto.FLOAT for each in matrices}
    assert in_floats == {True: True, False: False}


def test_your_own_score_decides(spare):
    """Only a file in floats is large enough to score well."""
    score = f"{CLOCK} | awk '{{print ($1 > 100 ? 0.9 : 0.7)}}'"
    report = spare.json(*COMPRESS, *UNTIMED, *BRIEFLY, "--score", score)
    assert report["search"]["trials"][1]["drop"]["points"] == pytest.approx(20)
    assert report["search"]["chosen"] == 0


def write_pictures(folder, count=12):
    folder.mkdir(parents=True)
    for i in range(count):
        Image.fromarray(np.full((12, 12), 20 * i, np.uint8)).save(folder / f"{i}.png")


def test_it_never_guesses_the_normalisation(espalier, finished):
    write_pictures(espalier.folder / "samples")
    model = onnx.load(finished / "model.onnx")
    del model.metadata_props[:]
    onnx.save(model, espalier.folder / "model.onnx")
    assert "give the --mean and --std" in espalier.error(*COMPRESS)
    assert "give both" in espalier.error(*COMPRESS, "--mean", "0.5")
    assert not (espalier.folder / "out").exists()
    scored = ["eval", "--data", "samples", "--set"]
    given = ["--mean", 127, "--std", 128]
    said = espalier(*scored, "model.from=model.onnx", "model.onnx", *given).stderr
    assert "(value - 127) / 128; from your flags" in said
    recorded = finished / "model.onnx"
    said = espalier(*scored, f"model.from={recorded}", recorded).stderr
    assert "(value / 255 - 0) / 1; from the model's metadata" in said


def test_eval_does_not_compare_a_model_with_itself_for_want_of_labels(espalier, finished):
    write_pictures(espalier.folder / "samples")
    scored = ["eval", finished / "model.onnx", "--data", "samples"]
    assert "--set model.from=FILE" in espalier.error(*scored)
    by_command = espalier.json(*scored, "--set", "score.command=echo 0.5")
    assert by_command["decisions_kept"] is None and by_command["estimated_drop"] is None


@pytest.mark.parametrize(
    ("folders", "found"),
    [
        (["."], "images"),
        (["train", "val"], "images"),
        (list("01234"), "folder"),
        ([f"{split}/{name}" for split in ("train", "test") for name in "01234"], "folder"),
        (["images", "masks"], "masks"),
        (["train/images", "train/labels", "test/images", "test/labels"], "masks"),
    ],
)
def test_it_tells_the_format_of_pictures(espalier, finished, folders, found):
    for folder in folders:
        write_pictures(espalier.folder / "samples" / folder)
    process = espalier.start("eval", finished / "model.onnx", "--data", "samples")
    assert f"in the format `{found}`" in process.communicate()[1]


def test_a_source_that_only_guesses_is_refused(spare):
    np.save(spare.folder / "samples/train_y.npy", (samples(2, 400)[1] + 1) % 5)
    assert "about what guessing" in spare.error(*COMPRESS)


def test_pixels_that_are_stored_as_floats_are_refused(spare):
    np.save(spare.folder / "samples/train_x.npy", 128 + 40 * samples(2, 400)[0])
    assert "not divided by 255" in spare.error(*COMPRESS, "--mean", 0.5, "--std", 0.5)


def test_a_few_labels_that_all_agree_are_no_proof(spare):
    for part, array in zip("xy", samples(2, 40), strict=True):
        np.save(spare.folder / f"samples/train_{part}.npy", array)
    report = spare.json(*COMPRESS, *UNTIMED, *BRIEFLY)
    assert report["search"]["drop"]["uncertainty"] >= 300 / 7
    assert any("too few to be sure" in warning for warning in report["warnings"])


def test_a_resumed_search_keeps_an_edited_config(spare):
    spare(*COMPRESS, *UNTIMED, *BRIEFLY)
    config = spare.folder / "out/config.yaml"
    config.write_text(config.read_text() + "# mine\n")
    assert "has been edited" in spare.error(*COMPRESS, *UNTIMED, "--resume")
    assert config.read_text().endswith("# mine\n")


def test_a_wide_allowance_does_not_pass_a_model_that_decides_at_random(espalier):
    """The source's chances are all but equal, so by them no decision matters."""
    nodes = [
        node("Gemm", ["x", "w0"], ["hidden"], "first", transB=1),
        node("Gemm", ["hidden", "w1"], ["y"], "last", transB=1),
    ]
    save(espalier, nodes, {"w0": normal(1, 128, 128), "w1": normal(2, 64, 128) / 1e4}, [128])
    (espalier.folder / "samples").mkdir()
    np.save(espalier.folder / "samples/train_x.npy", normal(3, 1000, 128))
    report = espalier.json(*COMPRESS, *UNTIMED, "--max-drop", 5)
    assert report["export"]["decisions_kept"] >= 0.8


def test_samples_of_one_class_are_refused(spare):
    np.save(spare.folder / "samples/train_x.npy", np.repeat(samples(2, 1)[0], 100, 0))
    assert "one answer throughout" in spare.error(*COMPRESS)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--max-drop", "0"], "--max-drop is 0"),
        (["--minutes", "-1"], "--minutes is -1"),
        (["--speedup", "2", "--budget-ms", "1"], "excludes"),
        ([*UNTIMED, "--speedup", "2"], "cannot time"),
        (["--mean", "0", "--std", "0"], "above 0"),
        (["--board", "nowhere"], "--board"),
        (["--set", "data.validation=0.1"], "data.set_aside"),
    ],
)
def test_bad_flags_are_refused(spare, flags, said):
    assert said in spare.error(*COMPRESS, *flags)
