"""docs/reference names every flag, key and field that the program itself shows."""

import json
import re
import subprocess
from pathlib import Path

import pytest

REFERENCE = Path(__file__).parents[2] / "docs/reference"
CONFIG_PAGES = ["config.md", "data.md", "layers.md", "stages.md", "pruning.md", "int8.md"]


def page(name):
    return (REFERENCE / name).read_text()


def section(text, heading):
    """From that heading up to the next one of its level."""
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def missing(names, text):
    """Those of `names` that `text` never sets as code."""
    assert names
    code = " ".join(re.findall(r"`([^`\n]+)`", text))
    return set(names) - set(re.findall(r"[\w-]+", code))


def flags_in(help_text):
    return re.findall(r"(?<![\w-])--?[a-z][a-z-]*", help_text)


def fields_in(document):
    if isinstance(document, dict):
        return set(document) | fields_in(list(document.values()))
    return set().union(*map(fields_in, document)) if isinstance(document, list) else set()


def keys_offered(message):
    """The message for an unknown key lists all the keys that its section takes."""
    return re.search(r"the keys here are (.*)", message)[1].split(", ")


def test_each_command_has_a_section_with_its_flags(espalier):
    text = page("commands.md")
    shared = section(text, "What the commands share")
    commands = re.findall(r"^  (\w+) ", espalier("--help").stdout, re.M)
    assert "run" in commands
    for command in commands:
        lines = espalier(command, "--help").stdout.splitlines()
        flags = [flag for line in lines if line.startswith("  -") for flag in flags_in(line)]
        assert not missing(flags, shared + section(text, f"`{command}`")), command


def test_the_runners_flags_are_listed(espalier):
    usage = subprocess.check_output([espalier.build / "bin/espalier-runner", "--help"], text=True)
    assert not missing(flags_in(usage), section(page("boards.md"), "The runner"))


@pytest.mark.parametrize(
    ("setting", "pages"),
    [
        ("unknown=1", "config.md"),
        ("model.unknown=1", "config.md"),
        ("model.detector.unknown=1", "detectors.md"),
        ("score.unknown=1", "config.md"),
        ("timing.unknown=1", "config.md"),
        ("boards=[{unknown: 1}]", "config.md"),
        ("accuracy_floor.unknown=1", "config.md"),
        ("export.unknown=1", "config.md int8.md"),
        ("data.unknown=1", "data.md"),
        ("data.salt_and_pepper.unknown=1", "data.md"),
        ("stages.prune.unknown=1", "stages.md"),
        ("stages.prune={refit: {unknown: 1}}", "refit.md"),
        ("stages.prune.distill.unknown=1", "stages.md"),
        ("stages.prune.optimizer.unknown=1", "stages.md"),
        ("stages.prune.optimizer.multipliers=[{unknown: 1}]", "stages.md"),
        ("stages.prune.sparsity.unknown=1", "pruning.md"),
    ],
)
def test_each_key_of_a_section_is_on_its_page(espalier, setting, pages):
    keys = keys_offered(espalier.error("run", "run.yaml", "--set", setting))
    assert not missing(keys, "".join(map(page, pages.split())))


def test_each_type_of_layer_is_listed_with_its_keys(espalier):
    message = espalier.error("run", "run.yaml", "--set", "model.layers.0=unknown")
    names = re.search(r"the types are (.*)", message)[1].split(", ")
    for kind in list(names):
        setting = f"model.layers.0={{{kind}: {{unknown: 1}}}}"
        names += keys_offered(espalier.error("run", "run.yaml", "--set", setting))
    assert not missing(names, page("layers.md"))


@pytest.mark.parametrize(
    "path", ["", "opencl", "patterns", "limits", "timing", "reads", "reads int8"]
)
def test_each_key_of_a_profile_is_listed(espalier, path):
    profile = {"unknown": 1}
    for key in reversed(path.split()):
        profile = {key: profile}
    (espalier.folder / "board.yaml").write_text(json.dumps(profile))
    keys = keys_offered(espalier.error("devices", "--board", "board.yaml"))
    assert not missing(keys, page("vendors.md" if path.startswith("reads") else "boards.md"))


def test_all_that_a_run_writes_is_listed(finished):
    keys = re.findall(r"^[ -]*(\w+):", (finished / "config.yaml").read_text(), re.M)
    assert not missing(keys, "".join(map(page, CONFIG_PAGES)))
    report = json.loads((finished / "report.json").read_text())
    assert not missing(fields_in(report), page("json.md"))
    columns = (finished / "metrics.csv").read_text().splitlines()[0].split(",")
    assert not missing(columns, page("run-folder.md"))
    assert [
        file for file in finished.iterdir() if f"`{file.name}" not in page("run-folder.md")
    ] == []


@pytest.mark.parametrize(
    "line",
    [
        "inspect MODEL --board host",
        "export MODEL -o out.onnx",
        "eval MODEL --config run.yaml",
        "pack MODEL -o out.pack",
        "devices",
        "boards",
    ],
)
def test_each_field_of_a_commands_json_is_in_its_section(espalier, finished, line):
    words = [finished / "model.onnx" if word == "MODEL" else word for word in line.split()]
    text = section(page("json.md"), "Scores") + section(page("json.md"), f"`{words[0]}`")
    assert not missing(fields_in(espalier.json(*words)), text)
