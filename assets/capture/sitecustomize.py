"""Starts the recorder in each Python that `fusescope capture` runs, then gives way to the user's own sitecustomize."""

import os
import sys

folder = os.path.dirname(os.path.abspath(__file__))
try:
    if sys.version_info >= (3, 10):  # noqa: UP036  the command may also run Pythons that are too old for PyTorch
        import fusescope_recorder  # noqa: F401
finally:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]

# If the user has none, the ImportError is the one that `site` expects.
del sys.modules[__name__]
__import__(__name__)
