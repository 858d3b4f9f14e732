"""The results as Markdown, whose tables are aligned so that they read well in a terminal too."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from results import MODES, OURS, Mode, Results, Row, estimated_kernels, speedups

TOLERANCE = 0.2
AGAINST: dict[Mode, str] = {
    "default": "Default, over Inductor's default",
    "tuned": "Tuned, over the better of Inductor's two modes",
}


def cell(value: float | None, pattern: str) -> str:
    return "" if value is None else pattern.format(value)


def table(heads: list[str], rows: list[list[str]], names: int = 1) -> str:
    """Leaves out empty columns. The first `names` columns are aligned left."""
    columns = [column for column in zip(heads, *rows) if any(column[1:])]
    padded = []
    for index, column in enumerate(columns):
        width = max(3, *map(len, column))
        cells = [text.ljust(width) if index < names else text.rjust(width) for text in column]
        padded.append([cells[0], "-" * (width - 1) + ("-" if index < names else ":"), *cells[1:]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded))


def check_of(row: Row) -> str:
    return ", ".join(sorted({timing.check for timing in row.timings.values() if timing.check}))


def times_table(rows: list[Row]) -> str:
    heads = ["graph", "limit us", "default us", "tuned us", "Inductor us", "max-autotune us"]
    heads += ["default speed-up", "tuned speed-up", "default of limit", "tuned of limit"]
    heads += ["default peak MiB", "Inductor peak MiB", "check"]
    lines = [
        [
            row.name,
            cell(row.limit_us, "{:.0f}"),
            *(cell(row.time_us(mode), "{:.1f}") for mode in MODES),
            *(cell(row.speedup(mode), "{:.2f}x") for mode in OURS),
            *(cell(row.share_of_limit(mode), "{:.0%}") for mode in OURS),
            *(cell(row.peak_mib(mode), "{:.0f}") for mode in ("default", "inductor")),
            check_of(row),
        ]
        for row in rows
    ]
    return table(heads, lines)


def seconds_table(rows: list[Row]) -> str:
    lines = [[row.name, *(cell(row.seconds(mode), "{:.1f}") for mode in MODES)] for row in rows]
    totals = [sum(row.seconds(mode) or 0 for row in rows) or None for mode in MODES]
    lines.append(["total", *(cell(total, "{:.1f}") for total in totals)])
    return table(["graph", "first run s", "tune s", "Inductor s", "max-autotune s"], lines) if any(totals) else ""


def estimates_table(rows: list[Row]) -> str:
    lines = [
        [row.name, kernel.name, cell(kernel.estimate_us, "{:.1f}"), f"{kernel.time_us:.1f}", f"{error:+.0%}"]
        for row, kernel, error in estimated_kernels(rows, "default")
    ]
    return table(["graph", "default kernel", "estimate us", "measured us", "error"], lines, names=2)


def findings(rows: list[Row]) -> Iterator[str]:
    for mode in OURS:
        if ratios := speedups(rows, mode):
            least = min(ratios, key=ratios.__getitem__)
            yield (
                f"{AGAINST[mode]}: a geometric mean of {statistics.geometric_mean(ratios.values()):.3f}x on "
                f"{len(ratios)} of {len(rows)} graphs. The least is {ratios[least]:.3f}x ({least})."
            )
    pairs = [(a, b) for row in rows if (a := row.seconds("tuned")) and (b := row.seconds("max-autotune"))]
    if pairs:
        ours, theirs = map(sum, zip(*pairs))
        yield (
            f"On {len(pairs)} of {len(rows)} graphs, tuning took {ours:.1f} s: "
            f"{ours / theirs:.1%} of max-autotune's {theirs:.1f} s."
        )
    for mode in OURS:
        if errors := [error for _, _, error in estimated_kernels(rows, mode)]:
            near = sum(abs(error) <= TOLERANCE for error in errors)
            yield (
                f"The cost model is within {TOLERANCE:.0%} for {near} of {len(errors)} {mode} kernels "
                f"({near / len(errors):.0%})."
            )
    for row in rows:
        for mode, timing in row.timings.items():
            if timing.error:
                yield f"No time for {row.name}, {mode}: {timing.error.splitlines()[0][:200]}"


def markdown(results: Results) -> str:
    parts = [", ".join(f"{key}: {value}" for key, value in results.setup.items())]
    for suite, rows in results.suites().items():
        parts += [f"## {suite}", times_table(rows), "\n".join(f"- {line}" for line in findings(rows))]
        parts += [seconds_table(rows), estimates_table(rows)]
    return "\n\n".join(filter(None, parts)) + "\n"
