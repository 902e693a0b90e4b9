"""Sources that cmake/join_sources.py puts in one file mean there what they mean alone."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / "cmake/join_sources.py"
HEADERS = {
    "real.h": "inline int half(double) { return 1; }",
    "whole.h": "inline int half(int) { return 2; }",
    "inline.h": '#include "real.h"\ninline int call() { return 1 && half(4) == 1; }',
    "api.h": "int first();\nint second();",
}


def local(code):
    return f"namespace {{\n{code}\n}}  // namespace\n"


def returning(expression):
    return f"int main() {{\n    return {expression};\n}}\n"


def joins(folder, first, second):
    """Whether the script puts the two in one file, which must not depend on their order."""
    for name, text in HEADERS.items():
        (folder / name).write_text(f"#pragma once\n{text}\n")
    (folder / "first.cpp").write_text(first)
    (folder / "second.cpp").write_text(second)
    lines = f"a;{folder};first.cpp;second.cpp\nb;{folder};second.cpp;first.cpp\n"
    commands = subprocess.check_output([sys.executable, SCRIPT, folder], input=lines, text=True)
    groups = re.findall(r"UNITY_GROUP \w_(\d+)", commands)
    assert groups in (list("0000"), list("0101"))
    return groups[1] == "0"


def status_of(folder, *sources):
    """Of the program that the sources make as one file; None if they do not compile."""
    text = "".join(f'#include "{source}"\n' for source in sources)
    command = ["c++", "-std=c++20", "-Wshadow", "-Werror=shadow", "-xc++", "-"]
    if subprocess.run(command, cwd=folder, input=text, text=True, capture_output=True).returncode:
        return None
    return subprocess.run(folder / "a.out").returncode


HALF = local("int half(int) { return 2; }")
TEMPLATE = "template <class T = int, int N = (1 > 0)>\nrequires(N > 0) int half(T) { return 2; }"
USES_REAL = '#include "real.h"\n' + returning("half(4)")
CLASHES = {
    "the same function": (HALF, HALF + returning("half(4)")),
    "a local overload": (HALF, local("int half(double) { return 1; }") + returning("half(4)")),
    "an overload of a header's": (HALF, USES_REAL),
    "a template": (local(TEMPLATE), USES_REAL),
    "a static function": ("static int half(int) { return 2; }\n", USES_REAL),
    "another header's overload": ('#include "whole.h"\n', USES_REAL),
    "a call in a header": (HALF, '#include "inline.h"\n' + returning("call()")),
    "a using-declaration": (
        "namespace other {\nint half(int) { return 2; }\n}\nusing other::half;\n",
        USES_REAL,
    ),
    "the C library's": (
        local("int labs(int) { return 2; }"),
        "#include <stdlib.h>\n" + returning("labs(1)"),
    ),
    "a macro": ("#define half(x) 2\n", USES_REAL),
    "a type": (local("struct Row {};"), local("struct Row final { int a; };") + returning(1)),
    "an enumerator": (local("enum A { red, blue = 2 };"), local("int blue;") + returning("blue")),
    "a shadowed constant": (
        local('const char* name = "}";\nconstexpr int least = 0, most{1\'000};'),
        local("int same(int most) { return most; }") + returning("same(1)"),
    ),
}


@pytest.mark.parametrize("case", CLASHES)
def test_sources_stay_apart_where_the_compiler_would_read_them_otherwise(tmp_path, case):
    assert not joins(tmp_path, *CLASHES[case])
    alone = status_of(tmp_path, "second.cpp")
    assert alone is not None
    assert status_of(tmp_path, "first.cpp", "second.cpp") != alone


def test_sources_that_only_share_words_are_joined(tmp_path):
    start = '#include "api.h"\nnamespace other {}\nnamespace alias = other;\n'
    first = start + local("int size() { return 3; }") + "int first() { return size(); }\n"
    second = start + local("struct Row {\n    int size() { return 4; }  // Not size().\n};")
    assert joins(tmp_path, first, second + returning("first() + Row().size()"))
    assert status_of(tmp_path, "first.cpp", "second.cpp") == 7
