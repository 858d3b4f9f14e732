"""Names each module as its model's named_modules() does."""

from __future__ import annotations

import weakref
from typing import Any

import torch

from . import internals


class ModulePaths:
    """The first model that is asked about has no prefix. Any other has its class's name, to tell them apart."""

    def __init__(self) -> None:
        self._places: dict[int, tuple[int, str]] = {}  # by a module's id: its root's id, and the path from there
        self._roots: dict[int, weakref.ref[Any]] = {}
        self._prefixes: dict[int, str] = {}

    def refresh(self, modules: list[Any]) -> None:
        wrappers = {id(module): inner for module in modules if (inner := internals.wrapped_module(module)) is not None}
        plain = [module for module in modules if id(module) not in wrappers]
        children = {id(internals.unwrapped(child)) for module in plain for _, child in internals.children(module)}
        roots = [module for module in plain if id(module) not in children]
        self._prefixes = {key: prefix for key, prefix in self._prefixes.items() if self._is_still_root(key, roots)}
        self._roots = {id(root): weakref.ref(root) for root in roots}
        # A slice of a ModuleList is a root too, so a module goes to the largest root that holds it.
        trees = sorted((self._paths_under(root) for root in roots), key=len)
        self._places = {key: place for tree in trees for key, place in tree.items()}
        for key, inner in wrappers.items():
            if place := self._places.get(id(internals.unwrapped(inner))):
                self._places[key] = place

    def path(self, module_id: int) -> str:
        """Empty for the model itself, and for a module that is not known."""
        if module_id not in self._places:
            return ""
        root, path = self._places[module_id]
        if root not in self._prefixes:
            self._prefixes[root] = self._new_prefix(self._roots[root]())
        return ".".join(filter(None, (self._prefixes[root], path)))

    def _is_still_root(self, key: int, roots: list[Any]) -> bool:
        known = self._roots[key]()
        return any(root is known for root in roots)

    def _new_prefix(self, root: Any) -> str:
        taken = set(self._prefixes.values())
        if "" not in taken and isinstance(root, torch.nn.Module) and internals.children(root):
            return ""
        name = type(root).__name__
        return next(each for each in (name, *(f"{name}#{n + 2}" for n in range(len(taken)))) if each not in taken)

    @staticmethod
    def _paths_under(root: Any) -> dict[int, tuple[int, str]]:
        places: dict[int, tuple[int, str]] = {}

        def visit(module: Any, path: str) -> None:
            if id(module) not in places:
                places[id(module)] = (id(root), path)
                for name, child in internals.children(module):
                    visit(internals.unwrapped(child), f"{path}.{name}" if path else name)

        visit(root, "")
        return places
