#!/usr/bin/env python3
"""Draws docs/choosing.svg from bitkit_advise. Start it through test/scratch."""

import math
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
UNIVERSE = 1e9
LEFT, RIGHT, UPPER, LOWER = 70, 590, 50, 370
SPARSEST, SMALLEST, LARGEST = -6, 3, 11  # powers of ten

# Label, colour, and how far the label moves to clear its neighbour.
LINES = {
    "table": ("table and index", "#666666", 0),
    "bloom": ("bloom, 1% error", "#d55e00", 0),
    "bitset": ("bitset", "#0072b2", -7),
    "roaringbitmap": ("roaringbitmap", "#007d5b", 9),
    "hll": ("hll, counts only", "#a8508a", 0),
}


def x_of(density):
    return RIGHT - (RIGHT - LEFT) * math.log10(density) / SPARSEST


def y_of(size):
    return LOWER - (LOWER - UPPER) * (math.log10(size) - SMALLEST) / (LARGEST - SMALLEST)


def text(x, y, words, anchor="middle", colour="#222222"):
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def line(points, colour, style=""):
    path = " ".join(f"{x:.0f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'


def axes():
    for power in range(SPARSEST, 1):
        x = x_of(10**power)
        yield line([(x, UPPER), (x, LOWER)], "#e4e4e4")
        yield text(x, LOWER + 20, f"{10 ** (power + 2):g}%")
    for power in range(SMALLEST, LARGEST + 1):
        y = y_of(10**power)
        yield line([(LEFT, y), (RIGHT, y)], "#e4e4e4")
        yield text(LEFT - 8, y + 4, f"{10 ** (power % 3)} {' KMG'[power // 3]}B", "end")
    yield line([(x_of(1 / 16), UPPER), (x_of(1 / 16), LOWER)], "#999999", 'stroke-dasharray="4 4"')
    yield text(x_of(1 / 16), UPPER - 6, "1 id in 16")
    yield text(LEFT, 24, "Size of a set of evenly spread ids below one billion", "start")
    yield text((LEFT + RIGHT) / 2, LOWER + 44, "density: the share of ids that are members")


def curves(db):
    densities = [10 ** (step / 10) for step in range(SPARSEST * 10, 0)] + [0.95]
    query = "SELECT structure, bytes FROM bitkit_advise('membership', %s, %s)"
    sizes = [dict(db.rows(query, [density * UNIVERSE, UNIVERSE])) for density in densities]
    for structure, (label, colour, nudge) in LINES.items():
        points = [(x_of(density), y_of(size[structure])) for density, size in zip(densities, sizes, strict=True)]
        yield line(points, colour, 'stroke-width="2.5"')
        yield text(RIGHT + 8, points[-1][1] + 4 + nudge, label, "start", colour)


def main():
    sys.path.append(str(TOP / "test"))
    from support import connect

    with connect() as db:
        parts = [
            '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="430" font-family="sans-serif" font-size="13">',
            '<rect width="720" height="430" fill="white"/>',
            *axes(),
            *curves(db),
            "</svg>\n",
        ]
    (TOP / "docs/choosing.svg").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
