"""The picture of docs/hll.md: bias and RMS error against the number of keys, as SVG."""

import math

WIDTH, HEIGHT = 760, 500
LEFT, RIGHT, PANEL_HEIGHT = 60, 735, 165
DECADES = ["1", "10", "100", "1,000", "10⁴", "10⁵", "10⁶", "10⁷", "10⁸", "10⁹"]
LOW, HIGH = -0.5, 3

# Colour and dashes of each curve, which differ in both so that either tells them apart.
STROKES = [("#0072b2", "none"), ("#d55e00", "7 3"), ("#009e73", "2 3")]


def x_of(count):
    return LEFT + (RIGHT - LEFT) * math.log10(count) / (len(DECADES) - 1)


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{words}</text>'


def line(points, colour="#ddd", dashes="none", width=1):
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"/>'
    )


def panel(title, top, curves, column):
    def y_of(percent):
        return top + PANEL_HEIGHT * (HIGH - percent) / (HIGH - LOW)

    yield text(LEFT, top - 10, title)
    for percent in range(HIGH + 1):
        yield line([(LEFT, y_of(percent)), (RIGHT, y_of(percent))])
        yield text(LEFT - 8, y_of(percent) + 4, f"{percent}%", "end")
    for power, label in enumerate(DECADES):
        yield line([(x_of(10**power), y_of(LOW)), (x_of(10**power), y_of(HIGH))])
        yield text(x_of(10**power), y_of(LOW) + 16, label, "middle")
    for curve, stroke in zip(curves.values(), STROKES, strict=True):
        yield line([(x_of(point[0]), y_of(point[column])) for point in curve], *stroke, width=2)


def draw_chart(curves):
    """`curves` maps a name to points of (keys, bias, RMS error), the last two in percent."""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
    ]
    for x, name, stroke in zip([LEFT, 190, 440], curves, STROKES, strict=True):
        parts += [line([(x, 20), (x + 30, 20)], *stroke, width=2), text(x + 38, 24, name)]
    parts += [*panel("RMS error", 65, curves, 2), *panel("Bias", 285, curves, 1)]
    parts += [text((LEFT + RIGHT) / 2, HEIGHT - 12, "distinct keys", "middle"), "</svg>"]
    return "\n".join(parts) + "\n"
