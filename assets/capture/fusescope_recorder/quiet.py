"""Keeps what our profile makes PyTorch say out of the script's output."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import warnings
from collections.abc import Iterator

# Kineto's "USDT:2026-01-02 10:00:00 77:77 file.cpp:39] ...", and the C++ warnings of PyTorch's profiler.
PROFILERS_LINE = re.compile(
    rb"(?:[A-Z]+:[\d-]+ [\d:]+ \d+:\d+ \S+|\[W\d+ [\d:.]+ (?:collection|kineto_shim)\.\S+)\] .*\n"
)


@contextlib.contextmanager
def profiler_silenced(said: list[str]) -> Iterator[None]:
    """Moves the profiler's lines from stderr to `said`. What other threads write meanwhile is only delayed."""
    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            text = held.read()
            said += [line.decode(errors="replace").partition("] ")[2].strip() for line in PROFILERS_LINE.findall(text)]
            stderr.write(PROFILERS_LINE.sub(b"", text))


def ignore_warning(pattern: str) -> None:
    """warnings.filterwarnings would make the warnings that the script has already shown appear again."""
    warnings.filters.insert(0, ("ignore", re.compile(pattern), UserWarning, None, 0))  # type: ignore[attr-defined]
