"""Joins sources into fewer files for clang-tidy, and prints the files to check, largest first.

Usage: join_sources.py BUILD OUT, with the sources on stdin. OUT gets a compile_commands.json.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

# clang-tidy looks for unused using-declarations only in the main file, and takes yaml-cpp's `Node`
# for a slip once it has seen ours. The other two are the entry points of programs.
STANDS_ALONE = re.compile(r"^using [\w:]+;|<yaml-cpp/|\bmain\(|::fuzz\(", re.MULTILINE)


def for_file(entry: dict[str, str], file: object) -> dict[str, str]:
    return entry | {
        "file": str(file),
        "command": entry["command"].replace(entry["file"], str(file)),
    }


def taken_apart(entry: dict[str, str]) -> list[dict[str, str]]:
    """An entry for each source, if this one is for a file of CMake's unity build."""
    if Path(entry["file"]).parent.name != "Unity":
        return [entry]
    sources = re.findall(r'^#include "(.*)"', Path(entry["file"]).read_text(), re.MULTILINE)
    return [for_file(entry, source) for source in sources]


def main() -> None:
    build, out = (Path(argument).resolve() for argument in sys.argv[1:])
    out.mkdir(exist_ok=True)
    compiled = json.loads((build / "compile_commands.json").read_text())
    entries = [each for entry in compiled for each in taken_apart(entry)]
    known = {Path(entry["file"]): entry for entry in entries}
    groups = defaultdict(list)
    for source in sorted(Path(line).resolve() for line in sys.stdin.read().splitlines()):
        if source not in known or STANDS_ALONE.search(source.read_text()):
            groups[str(source)].append(source)
        else:
            # All but the object's name and the source's.
            flags = known[source]["command"].partition(" -o ")[0]
            groups[f"{source.parent} {flags}"].append(source)
    files: list[Path] = []
    for sources in sorted(groups.values(), key=len, reverse=True):
        files.append(sources[0] if len(sources) == 1 else out / f"joined{len(files)}.cpp")
        if len(sources) == 1:
            continue
        lines = (f'#include "{each}"  // NOLINT(bugprone-suspicious-include)\n' for each in sources)
        files[-1].write_text("".join(lines))
        entries.append(for_file(known[sources[0]], files[-1]))
    (out / "compile_commands.json").write_text(json.dumps(entries))
    print(*files, sep="\n")


if __name__ == "__main__":
    main()
