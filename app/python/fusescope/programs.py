"""The commands that pip installs. Each becomes the native program of its name."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from fusescope import cuda_libraries

PACKAGE = Path(__file__).parent


def become(name: str) -> NoReturn:
    cuda_libraries.use_pytorchs()
    os.environ.setdefault("FUSESCOPE_FONT_DIR", str(PACKAGE / "share/fusescope/fonts"))
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = str(PACKAGE / "bin" / name)
    os.execv(program, [program, *sys.argv[1:]])


def command() -> NoReturn:
    become("fusescope")


def window() -> NoReturn:
    become("fusescope-gui")


def worker() -> NoReturn:
    become("fusescope-worker")
