"""Tells the native code where pip put the CUDA libraries that PyTorch brought."""

import importlib.util
import os
import sys

# Read by profiler/runtime/cuda/shared_library.cpp alone, so other programs may inherit it.
VARIABLE = "FUSESCOPE_NVIDIA_PACKAGES"


def nvidia_folders() -> list[str]:
    """In PyTorch's own order: beside it, then along sys.path. PyTorch is not imported."""
    torch = importlib.util.find_spec("torch")
    beside = [os.path.dirname(os.path.dirname(torch.origin))] if torch and torch.origin else []
    folders = (os.path.abspath(os.path.join(place, "nvidia")) for place in beside + sys.path)
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def use_pytorchs() -> None:
    """Holds for libfusescope.so in this process, and for every worker that is started after it."""
    os.environ[VARIABLE] = os.pathsep.join(nvidia_folders())
