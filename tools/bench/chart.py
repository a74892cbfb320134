"""Draws the benchmarks' output: tools/dev bench | python3 tools/bench/chart.py >docs/speed.svg"""

import math
import re
import sys
from html import escape

# The rows that say "faster" and have a goal.
ROW = re.compile(r"^(\S.*?) +[\d.]+ [num]?s   (.+?) +[\d.]+ [num]?s +([\d.]+) times faster .* goal ")
LEFT, DECADE, STEP = 400, 90, 26


def x_of(ratio: float) -> float:
    return LEFT + DECADE * math.log10(max(ratio, 1))


def draw(rows: list[tuple[str, str, float]]) -> str:
    bottom = 20 + STEP * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {bottom + 44}" font-family="sans-serif" '
        'font-size="13" fill="#222"><rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{x_of(100)}" y="{bottom + 36}" text-anchor="middle">times faster (logarithmic)</text>',
    ]
    for tick in (1, 10, 100, 1000, 10000):
        parts.append(f'<path d="M{x_of(tick)} 10V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x_of(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:,}</text>')
    for index, (path, baseline, ratio) in enumerate(sorted(rows, key=lambda row: row[2])):
        y = 16 + STEP * index
        label = f"{ratio:.1f}" if ratio < 20 else f"{float(f'{ratio:.2g}'):,.0f}"
        parts.append(
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(path)} '
            f'<tspan fill="#777">vs {escape(baseline)}</tspan></text>'
            f'<rect x="{LEFT}" y="{y}" width="{x_of(ratio) - LEFT:.1f}" height="18" fill="#2b6cb0"/>'
            f'<text x="{x_of(ratio) + 6:.1f}" y="{y + 14}">{label}</text>'
        )
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    found = [(row[1], row[2], float(row[3])) for row in map(ROW.match, sys.stdin) if row]
    if not found:
        sys.exit("chart.py: the input has no benchmark's result")
    print(draw(found))
