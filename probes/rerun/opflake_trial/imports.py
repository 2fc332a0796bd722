"""Acts on a module once the tests import it, so that nothing is imported sooner than they would."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

Action = Callable[[Any], object]


class _Loader:
    def __init__(self, spec: ModuleSpec, actions: list[Action]) -> None:
        self._spec, self._actions = spec, actions
        self._real: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._real
        self._real.exec_module(module)
        for action in self._actions:
            action(module)


class _Finder:
    def __init__(self) -> None:
        self.actions: dict[str, list[Action]] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.actions:
            return None
        actions = self.actions.pop(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.actions[name] = actions
        if spec and spec.loader:
            spec.loader = _Loader(spec, actions)
        found: ModuleSpec | None = spec
        return found


_finder = _Finder()


def when_imported(name: str, action: Action) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.actions.setdefault(name, []).append(action)


def replace(owner: Any, name: str, function: Any) -> None:
    """So that it is found under its own name, which pickle and tests of a library's interface ask."""
    if isinstance(owner, ModuleType):
        function.__module__, function.__name__, function.__qualname__ = owner.__name__, name, name
    setattr(owner, name, function)
