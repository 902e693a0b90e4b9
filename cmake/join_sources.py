"""Chooses which of a target's sources may be compiled, and linted, as one file.

Two sources share a file only if no name that either uses gains a declaration from the other, or
from the project's headers that the other includes. So their local names cannot clash, and each call
finds the overloads that it would find alone. In doubt, they stay apart, which costs only time.

Usage: join_sources.py ROOT, with a line `TARGET;FOLDER;SOURCE;...` on stdin for each target. It
prints CMake commands.
"""

from __future__ import annotations

import re
import sys
from functools import lru_cache
from pathlib import Path

# Larger files would save little more, and leave cores idle.
MOST_SOURCES = 24

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bR"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\])*"|\b\d[\w']*|'(?:\\.|[^'\\])+'""",
    re.DOTALL,
)
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{.*?(?:^\} +// namespace$|\Z)", re.M | re.DOTALL)
# What could reach another source by some other way than a name.
STANDS_ALONE = re.compile(r"^(static |using namespace (?!.*literals;)|\w.*\boperator\W)", re.M)
NOT_A_NAME = re.compile(
    r"\b(const|decltype|enum|final|noexcept|requires|static_assert|struct|try|catch|TEST\w*"
    r"|[A-Z]+_[A-Z_]+)\b"
)
MEMBER_OR_STANDARD = re.compile(r"(\.|->|\bstd::(\w+::)*)\w+")
# A name that follows its type is being declared, and not called.
CALL = re.compile(
    r"(?:\b(?:return|else|throw|case|do|new|and|or|not|requires) |(?<!\w )(?<!\w[>&*] )\b)(\w+)[(<]"
)


def without_nested(code: str, innermost: str, mark: str) -> str:
    count = 1
    while count:
        code, count = re.subn(innermost, mark, code)
    return code


def declarations(text: str, file: Path) -> set[tuple[str, str]]:
    """Each name that `text` declares in a namespace, and its origin. Functions end in `(`."""
    code = re.sub(r"^#.*", "", COMMENT_OR_LITERAL.sub("", text), flags=re.M)
    code = re.sub(r"\b(namespace[\w :]*|extern +)\{|^(struct|class) \w+;", "", code, flags=re.M)
    code = re.sub(
        r"^(enum (?!class)[^{;]*)\{(.*?)\}",
        lambda enum: f"{enum[1]};{enum[2].replace(',', ';')};",
        code,
        flags=re.M | re.DOTALL,
    )
    code = without_nested(code, r"\([^()]*\)", "@")
    code = without_nested(code, r"\{[^{}]*\}", ";")
    found = {(macro, str(file)) for macro in re.findall(r"^#define (\w+)", text, re.M)}
    for statement in (each.strip("} \n") for each in code.split(";")):
        head = NOT_A_NAME.sub("$", without_nested(statement, r"<[^<>]*>", " "))
        head = re.split(r"->|\s: ", re.sub(r"=[^,]*", "", head))[0]
        # An alias means the same in every file that spells it alike.
        origin = statement if statement.startswith(("using ", "namespace ")) else str(file)
        if re.fullmatch(r"using [\w:]+", statement):
            name = statement.rpartition(":")[2]
            found |= {(name, origin), (f"{name}(", origin)}
        for name, call in re.findall(r"(?<![\w:~])(\w+)(?:(@)|[\s$]*(?:[\[,]|\Z))", head):
            found.add((name + ("(" if call else ""), origin))
    return found


class File:
    """What one file's own text declares, uses and includes."""

    def __init__(self, path: Path, root: Path) -> None:
        self.text = path.read_text(encoding="utf-8")
        self.declared = declarations(self.text, path)
        code = COMMENT_OR_LITERAL.sub("", re.sub(r"^#include.*", "", self.text, flags=re.M))
        code = MEMBER_OR_STANDARD.sub("", code)
        self.words = set(re.findall(r"\w+", code))
        # Another file's variable or macro matters to any word. Its types, in CamelCase, do not.
        self.used = {word for word in self.words if word.islower() or word.isupper()}
        self.used |= {f"{name}(" for name in CALL.findall(code)}
        included = (root / name for name in re.findall(r'^#include "(.*)"', self.text, re.M))
        self.included = [header for header in included if header.exists()]


class Source:
    """A source with all of the project's headers that it includes."""

    def __init__(self, path: Path, root: Path) -> None:
        self.path = path
        self.files = [path]
        for file in self.files:
            self.files += [each for each in read(file, root).included if each not in self.files]
        own, *headers = (read(file, root) for file in self.files)
        self.alone = STANDS_ALONE.search(own.text) is not None
        self.used = own.used.union(*(header.used for header in headers))
        self.declared = {each for header in headers for each in header.declared}
        # To define what a header has declared adds nothing.
        public = {name for name, _ in self.declared}
        self.declared |= {each for each in own.declared if each[0] not in public}
        self.declared |= declarations("\n".join(ANONYMOUS_NAMESPACE.findall(own.text)), path)
        # Called or not, what the source means by a name must be all that has that name.
        for name in own.words & {name.rstrip("(") for name, _ in self.declared}:
            self.used |= {name, f"{name}("}

    def disturbs(self, other: Source) -> bool:
        return self.alone or any(name in other.used for name, _ in self.declared - other.declared)


@lru_cache(maxsize=2000)
def read(path: Path, root: Path) -> File:
    return File(path, root)


def grouped(sources: list[Source]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in sources:
        for group in groups:
            clash = any(source.disturbs(other) or other.disturbs(source) for other in group)
            if len(group) < MOST_SOURCES and not clash:
                group.append(source)
                break
        else:
            groups.append([source])
    return groups


def main() -> None:
    root = Path(sys.argv[1])
    files: set[Path] = set()
    for line in sys.stdin.read().splitlines():
        target, folder, *paths = line.split(";")
        sources = [Source(Path(folder, path), root) for path in paths if path]
        files.update(*(source.files for source in sources))
        for number, group in enumerate(grouped(sources)):
            for source in group:
                print(
                    f"set_property(SOURCE [[{source.path}]] TARGET_DIRECTORY {target}",
                    f"PROPERTY UNITY_GROUP {target}_{number})",
                )
    # Any edit may change the groups.
    for file in sorted(files):
        print(f"set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS [[{file}]])")


if __name__ == "__main__":
    main()
