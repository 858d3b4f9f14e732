"""Installs the hooks, or says why this PyTorch cannot take them."""

from __future__ import annotations

import os
from pathlib import Path

import torch

from .guard import failure_handlers, guarded
from .record import blank_record, write_json

FOLDER = Path(os.environ["FUSESCOPE_CAPTURE_DIR"])


def note_unsupported(failure: str) -> None:
    """Which processes will compile is not known yet, so all of them leave the same one file."""
    path = FOLDER / "rank0.step.json"
    if not path.exists():
        advice = "Steps can be measured with PyTorch 2.11 to 2.16."
        write_json(path, blank_record(str(torch.__version__)) | {"notes": [failure, advice]})


@guarded
def start() -> None:
    failure_handlers[:] = [note_unsupported]
    from . import hooks

    hooks.install()
