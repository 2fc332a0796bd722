"""In a bisection, imports from the commit under test what an editable install would take from the user's checkout."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Sequence


class _Finder:
    def __init__(self, checkout: Path, copy: Path) -> None:
        self._checkout, self._copy = checkout, copy

    def counterpart(self, place: str) -> str | None:
        """None outside the checkout, and in a Python environment that lies within it."""
        path = Path(place).resolve()
        lineage = (path, *path.parents)
        if self._checkout not in lineage or self._copy in lineage or Path(sys.prefix).resolve() in lineage:
            return None
        return None if "site-packages" in path.parts else str(self._copy / path.relative_to(self._checkout))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1:]
        found = next(filter(None, (finder.find_spec(name, path, target) for finder in later
                                   if hasattr(finder, "find_spec"))), None)
        if not found or not found.has_location or not found.origin:
            return found
        folder = Path(found.origin).parents[1 if found.submodule_search_locations else 0]
        copied = self.counterpart(str(folder))
        if not copied:
            return found
        spec = PathFinder.find_spec(name, [copied])
        if not spec:
            raise ModuleNotFoundError(f"No module named {name!r} at this commit", name=name)
        return spec


def install() -> None:
    if "OPFLAKE_BISECTED_COPY" not in os.environ:
        return
    finder = _Finder(*(Path(os.environ[f"OPFLAKE_BISECTED_{name}"]).resolve() for name in ("CHECKOUT", "COPY")))
    sys.path[:] = [finder.counterpart(entry) or entry for entry in sys.path]
    sys.meta_path.insert(0, finder)
