"""Makes `import fusescope` give the package that came with the program, whatever the script's Python has."""

from __future__ import annotations

import os

TYPE_CHECKING = False  # every Python that the command starts loads this file, so it imports little
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class PackageFinder:
    """The folder above the package may be another Python's site-packages, so it cannot go on sys.path."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "fusescope":
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, os.path.join(self.folder, "__init__.py"))
