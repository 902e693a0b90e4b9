"""Reads the parts of a Markdown page that the tests of the docs check."""

import re
from collections import Counter

FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.M | re.S)


def parts_of(page):
    """(kind, text) in order, where a kind is "prose" or a fenced block's language."""
    first, *rest = FENCE.split(page.read_text())
    yield "prose", first
    for language, block, prose in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield language, block
        yield "prose", prose


def prose_of(page):
    return FENCE.sub("", page.read_text())


def links_of(page):
    """The targets of its links and images, but for those on the web."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [target for target in targets if "://" not in target]


def anchors_of(page):
    """GitHub's anchor for each heading. It numbers those that repeat."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    words = (re.sub(r"\]\(.*?\)|[^\w -]", "", heading.lower()) for heading in headings)
    counts = Counter(text.replace(" ", "-") for text in words)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}
