"""Keeps the recorder's failures from the script."""

from __future__ import annotations

import contextlib
import os
import traceback
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

failure_handlers: list[Callable[[str], None]] = []  # each gets a sentence for the user


def describe(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if os.path.dirname(frame.filename) == os.path.dirname(__file__)][-1]
    cause = str(error).strip().partition("\n")[0]
    where = f"{os.path.basename(ours.filename)}:{ours.lineno}"
    return f"Measuring stopped, as the recorder failed at {where}: {type(error).__name__}: {cause}"


def guarded(function: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result | None:
        try:
            return function(*arguments, **options)
        except Exception as error:  # noqa: BLE001
            for handler in failure_handlers:
                with contextlib.suppress(Exception):  # the disk may be full, and there is nowhere else to say so
                    handler(describe(error))
            return None

    return call
