"""The reader of the guides notices each way in which a page can be wrong."""

import os

import pytest

from tests.docs.reader import Terminal, follow

PAGE = """\
```sh
mkdir work && cd work
name=model
```

```yaml
# run.yaml
size: 28
```

This writes `model.txt`:

```sh
cp run.yaml $name.txt
tail -1 $name.txt; echo skipped; echo 'took   2.5e-01 ms on cpu0'; echo PASS
```

```text
size: 28
...
took 1,000.0 ms on ...
PASS
```

```sh
# Needs a board.
false
```

```sh
(exit 2)    # exit status 2
```
"""


def follow_text(text, folder):
    (folder / "page.md").write_text(text)
    follow(folder / "page.md", Terminal(folder, dict(os.environ)))


def test_a_true_page_is_followed_to_its_end(tmp_path):
    follow_text(PAGE, tmp_path)
    assert (tmp_path / "work/model.txt").read_text() == "# run.yaml\nsize: 28\n"


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("cp run.yaml", "false\ncp run.yaml"),
        ("# exit status 2", "# exit status 0, or 1 if it is slow"),
        ("# Needs a board.", "# On a board."),
        ("size: 28\n...", "size: 29\n..."),
        ("size: 28\n...", "PASS\nsize: 28"),
        ("0 ms on", "0 s on"),
        ("`model.txt`", "`other.txt`"),
        ("This writes `model.txt`:", "| it writes |\n| --- |\n| `other.txt` |"),
        ("This writes", "    false\n\nThis writes"),
        ("```text", "```"),
    ],
)
def test_a_false_page_fails(tmp_path, true, false):
    with pytest.raises(AssertionError):
        follow_text(PAGE.replace(true, false), tmp_path)
