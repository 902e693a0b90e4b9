"""A bar chart of speed-ups, as SVG."""

import math

COLOURS = ["#1b6ca8", "#e08a1e", "#3a9a5b", "#8e5aa8", "#b5483f"]
LEFT, TOP, WIDTH, HEIGHT, BAR = 40, 50, 700, 240, 27


def text(x: float, y: float, words: str, anchor: str = "middle", size: int = 12) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
    )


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
    size = f'viewBox="0 0 {LEFT + WIDTH + 10} {floor + 30}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])
