"""Whose code a file holds, and the text of its lines."""

from __future__ import annotations

import linecache
import os
import sysconfig

import torch

TORCH = os.path.dirname(torch.__file__) + os.sep
OPTIMIZERS = os.path.join(TORCH, "optim", "")
RECORDER = os.path.dirname(__file__) + os.sep
STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))


def is_plumbing(file: str) -> bool:
    """Whether it is PyTorch's, Python's, ours, or made up at run time."""
    return file.startswith((TORCH, RECORDER, "<")) or (file.startswith(STANDARD_LIBRARY) and not is_installed(file))


def is_users(file: str, generated: str) -> bool:
    """Installed libraries are not the user's, nor is the code that Inductor writes under `generated`."""
    return not (is_plumbing(file) or is_installed(file) or file.startswith(generated + os.sep))


def text_of(file: str, line: int) -> str:
    return linecache.getline(file, line).strip()
