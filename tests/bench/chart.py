"""The speed-ups as bars, in SVG and in text."""

from __future__ import annotations

import math
from html import escape

from report import AGAINST
from results import OURS, Mode, Results

COLOURS: dict[Mode, str] = {"default": "#8fb8de", "tuned": "#1f5fa8"}
Bars = list[tuple[str, dict[Mode, float]]]


def bars_of(results: Results) -> Bars:
    rows = [row for suite in results.suites().values() for row in suite]
    bars = [(row.name, {mode: ratio for mode in OURS if (ratio := row.speedup(mode))}) for row in rows]
    return [bar for bar in bars if bar[1]]


def longest(bars: Bars) -> float:
    return max([1.0, *(ratio for _, ratios in bars for ratio in ratios.values())])


def text_chart(results: Results, width: int = 48) -> str:
    bars = bars_of(results)
    if not bars:
        return ""
    scale = width / longest(bars)
    level = round(scale)
    margin = max(len(name) for name, _ in bars)
    lines = ["Speed-up; | is level with Inductor"]
    for name, ratios in bars:
        for index, (mode, ratio) in enumerate(ratios.items()):
            bar = ("#" * round(ratio * scale)).ljust(width)
            lines.append(f"{'' if index else name:{margin}} {mode:7} {bar[:level]}|{bar[level:]} {ratio:.2f}x")
    return "\n".join(lines) + "\n"


def svg_chart(results: Results) -> str:
    bars = bars_of(results)
    left, top, span, pitch, thickness = 240, 78, 480, 30, 11
    ticks = math.ceil(longest(bars) * 2)
    step = math.ceil(ticks / 10)
    scale = span / (ticks / 2)
    width, bottom = left + span + 60, top + pitch * len(bars)
    shapes = [f'<rect width="{width}" height="{bottom + 30}" fill="white"/>']

    def text(x: float, y: float, words: str, style: str = "") -> None:
        shapes.append(f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>')

    def box(x: float, y: float, length: float, height: float, colour: str) -> None:
        shapes.append(f'<rect x="{x:.1f}" y="{y}" width="{length:.1f}" height="{height}" fill="{colour}"/>')

    text(16, 24, f"Fusescope's speed-up on {results.setup.get('gpu', 'one GPU')}", 'font-size="15" font-weight="bold"')
    for index, mode in enumerate(OURS):
        box(left, 36 + 17 * index, thickness, thickness, COLOURS[mode])
        text(left + 18, 46 + 17 * index, AGAINST[mode])
    for tick in range(0, ticks + 1, step):
        box(left + tick / 2 * scale, top - 4, 1, bottom - top + 4, "#e2e2e2")
        text(left + tick / 2 * scale, bottom + 16, f"{tick / 2:g}x", 'text-anchor="middle"')
    for index, (name, ratios) in enumerate(bars):
        text(left - 8, top + pitch * index + 16, name, 'text-anchor="end"')
        for mode, ratio in ratios.items():
            y = top + pitch * index + (thickness + 1) * OURS.index(mode)
            box(left, y, ratio * scale, thickness, COLOURS[mode])
            text(left + max(ratio, 1) * scale + 5, y + 9, f"{ratio:.2f}", 'font-size="10"')
    box(left + scale, top - 4, 1, bottom - top + 4, "#222")
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="12" fill="#222">'
    )
    return "\n".join([head, *shapes, "</svg>\n"])
