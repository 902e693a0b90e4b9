"""Tables, and their places in the docs."""

from bench.racing import ROOT


def table(heading: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def write_section(
    benchmark: str, text: str, topic: str = "internals/performance", part: str = ""
) -> None:
    """`part` tells apart the tables that one benchmark has on one page."""
    writer = f"bench/{benchmark}.py {part}".strip()
    page = ROOT / f"docs/{topic}.md"
    start, end = f"<!-- {writer} writes from here -->\n", "<!-- to here -->\n"
    before, rest = page.read_text().split(start)
    page.write_text(before + start + text + end + rest.split(end, maxsplit=1)[1])
