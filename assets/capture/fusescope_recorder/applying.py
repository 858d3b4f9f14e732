"""For `fusescope apply`: sends the script's torch.compile calls to our back end, with the command's options."""

from __future__ import annotations

import ast
import contextlib
import importlib
import json
import os
from typing import Any

from . import internals

OPTIONS = os.environ.get("FUSESCOPE_APPLY_OPTIONS")

scripts_options: dict[str, str] = {}  # as Python, for the line that does the same in the script


def remember(options: dict[str, Any]) -> None:
    for name, value in options.items():
        text = repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
        with contextlib.suppress(ValueError, SyntaxError):  # a pass of the script's own has no literal
            ast.literal_eval(text)
            scripts_options.setdefault(name, text)


def compile_graph(module: Any, inputs: Any, options: dict[str, Any]) -> Any:
    """It is not guarded: if the back end fails, the step must not be measured as if it had run."""
    remember(options)
    backend = importlib.import_module("fusescope.backend")
    return backend.compile_graph(module, inputs, options=options | json.loads(OPTIONS or "{}"))


def install() -> None:
    if OPTIONS is not None:
        internals.redirect_compilation(compile_graph)
