"""Every link in the docs leads somewhere, and every page can be found."""

import re

import pytest

from tests.conftest import ROOT
from tests.docs.markdown import anchors_of, links_of

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
NOT_SOURCES = re.compile(r"\..*|build.*|docs|practice|runs")


def destination(page, link):
    path, _, anchor = link.partition("#")
    return (page.parent / path if path else page).resolve(), anchor


def exists(file, anchor):
    return file.exists() and (not anchor or anchor in anchors_of(file))


def test_anchors_are_made_as_github_makes_them(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A run's folder\n## `preset: jacinto`\n## 2. N:M, and [step_iter](x.md)\n"
        "## Keys\n```sh\n# a comment\n```\n### Keys\n"
    )
    expected = {"a-runs-folder", "preset-jacinto", "2-nm-and-step_iter", "keys", "keys-1"}
    assert anchors_of(page) == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_their_anchors_resolve(page):
    assert [link for link in links_of(page) if not exists(*destination(page, link))] == []


def test_every_page_and_picture_is_reached_from_the_readme():
    reached, waiting = set(), [(ROOT / "README.md").resolve()]
    while waiting:
        file = waiting.pop()
        if file not in reached and file.suffix == ".md" and file.exists():
            waiting += [destination(file, link)[0] for link in links_of(file)]
        reached.add(file)
    assert {file.resolve() for file in [*PAGES, *ROOT.glob("docs/images/*")]} - reached == set()


def test_the_pages_that_sources_name_exist():
    tops = [top for top in ROOT.iterdir() if not NOT_SOURCES.fullmatch(top.name)]
    files = [file for top in tops for file in [top, *top.rglob("*")] if file.is_file()]
    named = {
        (str(file.relative_to(ROOT)), link)
        for file in files
        if file.suffix != ".pyc"
        for link in re.findall(
            r"(?<![\w/])docs/[\w/-]+\.(?:md|png|svg)(?:#[\w-]+)?", file.read_text("latin-1")
        )
    }
    assert len(named) > 20
    readme = ROOT / "README.md"
    assert [each for each in sorted(named) if not exists(*destination(readme, each[1]))] == []
