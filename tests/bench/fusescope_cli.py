"""Calls the fusescope program, and reads its JSON."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from graph_file import ROOT, BenchError


def find_program(given: str | None = None) -> str:
    """The given program, or else the one in build/bin, or else the one on PATH."""
    found = shutil.which(given) if given else shutil.which(ROOT / "build/bin/fusescope") or shutil.which("fusescope")
    if not found:
        raise BenchError(f"cannot run {given or 'fusescope'}: build it, or name it with --fusescope")
    return str(found)


class Fusescope:
    """Keeps its kernel cache and its store in `folder`, apart from the user's."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program = program
        self.folder = folder

    def __call__(self, *arguments: str | Path, timeout: float | None = None) -> dict[str, Any]:
        """The command's answer, also when its check failed. Raises BenchError or TimeoutError if it gave none."""
        command = [self.program, *arguments, "--json"]
        private = {"FUSESCOPE_CACHE_DIR": str(self.folder / "cache"), "XDG_DATA_HOME": str(self.folder / "data")}
        try:
            done = subprocess.run(
                command, env=os.environ | private, capture_output=True, text=True, timeout=timeout, check=False
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        try:
            answer: dict[str, Any] = json.loads(done.stdout)
        except ValueError:
            raise BenchError(f"fusescope {arguments[0]} exited with {done.returncode}: {done.stderr[-500:]}") from None
        if "error" in answer:
            raise BenchError(f"fusescope {arguments[0]}: {answer['error']['message']}")
        return answer
