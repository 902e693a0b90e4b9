"""Follows a guide from top to bottom, as a reader with a fresh checkout would.

What a guide holds, and what is done with it:

- An `sh` block is run, in the folder and with the variables that the last one left. It must
  succeed, unless it ends with a comment such as `# exit status 1` or `# exit status 0, or 1 if`.
- An `sh` block that begins `# Needs` is not run. The rest of that line tells the reader why.
- A `text` block has lines that the `sh` block before it prints, in that order. `...` stands for
  anything. Spacing, and figures with a point or a comma, may differ.
- A block in another language is saved, if its first line is a comment with a file's name.
- Where the prose says "writes `FILE`", or a table's rows follow "it writes", the file must be there
  when the page ends.
"""

import re
import subprocess
from pathlib import Path

from tests.docs.markdown import parts_of

FIGURE = r"[-+]?\d+(?:[.,]\d+)+(?:e[-+]\d+)?"
ANY_FIGURE = r"[-+]?\d[\d.,]*(?:e[-+]\d+)?"


def pattern_of(line):
    def literal(text):
        return ANY_FIGURE.join(map(re.escape, re.split(FIGURE, text)))

    return ".*".join(literal(text.strip()) for text in " ".join(line.split()).split("..."))


def first_line_not_printed(shown, printed):
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        if line.strip() in ("", "..."):
            continue
        if not any(re.fullmatch(pattern_of(line), each) for each in remaining):
            return line
    return None


def statuses_of(commands):
    said = re.search(r"# exit status (\d)(?:, or (\d))?.*\n\Z", commands)
    return {int(status) for status in said.groups() if status} if said else {0}


def files_said_to_be_written(prose):
    tables = "".join(re.findall(r"^\| it writes .*?\n\n", prose, re.M | re.S))
    return re.findall(r"writes\s+`([^`]+)`", prose) + re.findall(r"^\| `([^`]+)`", tables, re.M)


class Terminal:
    """Each block has a shell of its own, which takes over the last one's folder and variables."""

    def __init__(self, folder, environment):
        self.state = folder / ".terminal"
        self.environment = environment | {"PWD": str(folder)}

    @property
    def folder(self):
        return Path(self.environment["PWD"])

    def run(self, commands):
        script = f"set -ae -o pipefail; trap 'env -0 > \"$0\"' EXIT\n{commands}"
        result = subprocess.run(
            ["bash", "-c", script, self.state],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(commands, result.stdout, sep="")
        assert result.returncode in statuses_of(commands), commands + result.stdout
        variables = self.state.read_text().split("\0")[:-1]
        self.environment = dict(variable.split("=", 1) for variable in variables)
        return result.stdout


def follow(page, terminal):
    printed, written = "", []
    for kind, text in parts_of(page):
        if kind == "prose":
            assert not re.search(r"^\n {4}", text, re.M), "an indented block would escape this test"
            written += [terminal.folder / name for name in files_said_to_be_written(text)]
        elif kind == "sh":
            printed = "" if text.startswith("# Needs ") else terminal.run(text)
        elif kind == "text":
            missing = first_line_not_printed(text, printed)
            assert missing is None, f"{missing!r} is not in:\n{printed}"
        elif name := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            (terminal.folder / name[1]).write_text(text)
        else:
            assert kind == "yaml", f"nothing checks this block:\n{text}"
    assert [file for file in written if not file.exists()] == []
