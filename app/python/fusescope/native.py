"""The engine and the runtime, through the C API of app/python/native. Its calls let other threads run."""

from __future__ import annotations

import ctypes
import json
import os
import weakref
from pathlib import Path
from typing import Any

from . import cuda_libraries

PACKAGE = Path(__file__).parent
WORKER = PACKAGE / "bin" / "fusescope-worker"
MISALIGNED = 1

cuda_libraries.use_pytorchs()
_library = ctypes.CDLL(str(PACKAGE / "libfusescope.so"))
_library.fusescope_text.restype = ctypes.c_char_p
_library.fusescope_close.argtypes = [ctypes.c_void_p]
_library.fusescope_ask.argtypes = [ctypes.c_char_p, ctypes.c_char_p]

# Takes a part's handle, a run's index, the packed addresses and a stream. Gives 0, MISALIGNED, or -1 for an error.
enqueue = _library.fusescope_enqueue
enqueue.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p]


class NativeError(RuntimeError):
    pass


def last_error() -> NativeError:
    return NativeError(_library.fusescope_text().decode(errors="replace"))


def ask(kind: str, **request: Any) -> Any:
    if _library.fusescope_ask(kind.encode(), json.dumps(request, ensure_ascii=False).encode(errors="replace")) != 0:
        raise last_error()
    return json.loads(_library.fusescope_text())


def close_with(owner: object, handle: int) -> None:
    """Frees a part along with its owner. Not in a forked child, which has no GPU and perhaps a held lock."""
    process = os.getpid()
    weakref.finalize(owner, lambda: os.getpid() == process and _library.fusescope_close(handle)).atexit = False
