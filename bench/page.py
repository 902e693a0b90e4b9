"""Tables, and their places in the docs."""

from bench.racing import ROOT


def table(heading: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def write_section(benchmark: str, text: str, topic: str = "performance") -> None:
    page = ROOT / f"docs/{topic}.md"
    start, end = f"<!-- bench/{benchmark}.py writes from here -->\n", "<!-- to here -->\n"
    before, rest = page.read_text().split(start)
    page.write_text(before + start + text + end + rest.split(end, maxsplit=1)[1])
