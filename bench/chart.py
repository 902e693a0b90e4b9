"""Charts as SVG: bars of speed-ups, and points of accuracy against speed."""

import math
from dataclasses import dataclass

COLOURS = ["#1b6ca8", "#e08a1e", "#3a9a5b", "#8e5aa8", "#b5483f"]
# A point below this is drawn at the foot of its panel, with its accuracy in its label.
LOWEST_PERCENT = 65
LEFT, TOP, WIDTH, HEIGHT, BAR = 40, 50, 700, 240, 27


def text(x: float, y: float, words: str, anchor: str = "middle", size: int = 12) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
    )


def document(width: float, height: float, parts: list[str]) -> str:
    size = f'viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])


def bars(groups: dict[str, dict[str, float]]) -> str:
    """A group for each outer key, with a bar for each inner one."""
    most = math.ceil(max(ratio for group in groups.values() for ratio in group.values()) + 0.2)
    floor, unit = TOP + HEIGHT, HEIGHT / most
    parts = [
        rectangle(0, 0, LEFT + WIDTH + 10, floor + 30, "#fff"),
        text(
            LEFT,
            18,
            "Speed as a multiple of the fastest peer's, by the share of zeros",
            "start",
            14,
        ),
    ]
    for step in range(most + 1):
        parts.append(
            rectangle(LEFT, floor - step * unit, WIDTH, 1, "#333" if step == 1 else "#ddd")
        )
        parts.append(text(LEFT - 6, floor - step * unit + 4, f"{step}×", "end"))
    for i, name in enumerate(next(iter(groups.values()))):
        parts.append(rectangle(LEFT + 130 * i, 28, 11, 11, COLOURS[i]))
        parts.append(text(LEFT + 130 * i + 16, 38, name, "start"))
    for place, (label, group) in enumerate(groups.items()):
        middle = LEFT + (place + 0.5) * WIDTH / len(groups)
        parts.append(text(middle, floor + 18, label))
        for i, ratio in enumerate(group.values()):
            x = middle + (i - len(group) / 2) * BAR
            parts.append(rectangle(x + 1, floor - ratio * unit, BAR - 2, ratio * unit, COLOURS[i]))
            parts.append(text(x + BAR / 2, floor - ratio * unit - 4, f"{ratio:.1f}", size=11))
    return document(LEFT + WIDTH + 10, floor + 30, parts)


@dataclass
class Point:
    runtime: str
    # "floats", or which int8.
    kind: str
    zeros: str
    top1: float
    speed: float
    ms: float


def marker(x: float, y: float, colour: str, kind: str) -> str:
    paint = f'stroke="{colour}" stroke-width="2" fill="{"none" if kind == "floats" else colour}"'
    if kind in ("floats", "int8"):
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" {paint}/>'
    return f'<path d="M{x:.1f} {y - 4:.1f}l4 8h-8z" {paint}/>'


def panel(left: float, title: str, points: list[Point], colours: dict[str, str]) -> list[str]:
    width, top = WIDTH / 2 - 35, TOP + 40
    most = math.ceil(2 * max(point.speed for point in points) + 0.3) / 2
    lowest = max(LOWEST_PERCENT, math.floor(20 * min(point.top1 for point in points) - 0.2) * 5)
    highest = min(100, math.ceil(20 * max(point.top1 for point in points) + 0.3) * 5)

    def place(speed: float, percent: float) -> tuple[float, float]:
        return left + width * speed / most, top + HEIGHT * (highest - max(percent, lowest)) / (
            highest - lowest
        )

    parts = [text(left + width / 2, top - 10, title, size=14)]
    for percent in range(highest, lowest - 1, -5):
        y = place(0, percent)[1]
        parts += [rectangle(left, y, width, 1, "#ddd"), text(left - 5, y + 4, f"{percent}%", "end")]
    for half in range(int(2 * most) + 1):
        x = place(half / 2, 0)[0]
        parts.append(rectangle(x, top, 1, HEIGHT, "#333" if half == 2 else "#ddd"))
        parts.append(text(x, top + HEIGHT + 16, f"{half / 2:g}×"))
    ours, last = points[0].runtime, min(points, key=lambda point: point.top1)
    for kind in ("floats", "int8"):
        places = [
            place(p.speed, 100 * p.top1) for p in points if (p.runtime, p.kind) == (ours, kind)
        ]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colours[ours]}"/>')
    for point in points:
        x, y = place(point.speed, 100 * point.top1)
        parts.append(marker(x, y, colours[point.runtime], point.kind))
        if 100 * point.top1 < lowest:
            rise = 8 if point is last else 24
            parts.append(text(x + 3, y - rise, f"{point.zeros}: ↓ {point.top1:.0%}", "start", 11))
        elif point.zeros != "none":
            parts.append(text(x + 8, y + 3, point.zeros, "start", 11))
    return parts


def scatter(panels: dict[str, list[Point]]) -> str:
    """Two panels. The first runtime is ours, and its points are joined."""
    first = next(iter(panels.values()))
    colours = dict(zip(dict.fromkeys(point.runtime for point in first), COLOURS, strict=False))
    bottom = TOP + HEIGHT + 85
    parts = [rectangle(0, 0, LEFT + WIDTH + 10, bottom, "#fff")]
    for i, (runtime, colour) in enumerate(colours.items()):
        parts.append(rectangle(LEFT + 130 * i, 10, 11, 11, colour))
        parts.append(text(LEFT + 130 * i + 16, 20, runtime, "start"))
    for i, kind in enumerate(dict.fromkeys(point.kind for point in first)):
        parts.append(marker(LEFT + 130 * i + 5, 36, "#333", kind))
        parts.append(text(LEFT + 130 * i + 16, 40, kind, "start"))
    parts.append(text(LEFT + 390, 40, "A label gives the share of zeros.", "start"))
    for i, (title, points) in enumerate(panels.items()):
        parts += panel(LEFT + i * (WIDTH / 2 + 20), f"{title}: top-1 accuracy", points, colours)
    parts.append(text(LEFT + WIDTH / 2, bottom - 8, "speed, as a multiple of the fastest peer's"))
    return document(LEFT + WIDTH + 10, bottom, parts)
