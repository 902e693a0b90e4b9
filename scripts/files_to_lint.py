"""Prints the files for clang-tidy to check, largest first: the sources, as the build joins them.

Usage: files_to_lint.py BUILD OUT, with the sources on stdin. OUT gets a compile_commands.json.
"""

import json
import re
import sys
from pathlib import Path

# clang-tidy looks for unused using-declarations only in the main file, and takes yaml-cpp's `Node`
# for a slip once it has seen ours. The other two are the entry points of programs.
STANDS_ALONE = re.compile(r"^using [\w:]+;|<yaml-cpp/|\bmain\(|::fuzz\(", re.MULTILINE)


def for_file(entry: dict[str, str], file: object) -> dict[str, str]:
    return entry | {
        "file": str(file),
        "command": entry["command"].replace(entry["file"], str(file)),
    }


def sources_of(entry: dict[str, str]) -> list[Path]:
    """Several, if the entry is for a file of CMake's unity build."""
    file = Path(entry["file"])
    if file.parent.name != "Unity":
        return [file]
    return [Path(each) for each in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)]


def main() -> None:
    build, out = (Path(argument).resolve() for argument in sys.argv[1:])
    out.mkdir(exist_ok=True)
    left = {Path(line).resolve() for line in sys.stdin.read().splitlines()}
    entries = []
    joined: dict[Path, int] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = [source for source in sources_of(entry) if source in left]
        entries += [for_file(entry, source) for source in sources]
        group = [source for source in sources if not STANDS_ALONE.search(source.read_text())]
        if len(group) < 2:
            continue
        file = out / f"joined{len(joined)}.cpp"
        lines = (f'#include "{each}"  // NOLINT(bugprone-suspicious-include)\n' for each in group)
        file.write_text("".join(lines))
        entries.append(for_file(entry, file))
        joined[file] = len(group)
        left -= set(group)
    (out / "compile_commands.json").write_text(json.dumps(entries))
    print(*sorted(joined, key=lambda file: -joined[file]), *sorted(left), sep="\n")


if __name__ == "__main__":
    main()
