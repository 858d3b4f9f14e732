"""Measures a script's step from inside its process. Nothing happens until the script imports Dynamo."""

import os
import sys

from .on_import import after_import
from .package_finder import PackageFinder


def start() -> None:
    try:
        from . import startup
    except ImportError:  # this process has outlived the capture, and the recorder's files with it
        return
    startup.start()


if "FUSESCOPE_APPLY_PACKAGE" in os.environ:
    sys.meta_path.insert(0, PackageFinder(os.environ["FUSESCOPE_APPLY_PACKAGE"]))
if "FUSESCOPE_CAPTURE_DIR" in os.environ:
    after_import("torch._dynamo", start)
