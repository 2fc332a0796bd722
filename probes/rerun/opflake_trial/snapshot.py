"""Keeps what a test is given, so that a second run of it in a fork finds the same as the first."""

from __future__ import annotations

import contextlib
import functools
from types import ModuleType
from typing import Any, Iterable

from .dataflow import items_of
from .frameworks import ADAPTERS, adapter_of
from .frameworks.base import Restorer

MOST_VALUES = 64  # of one test


def _restorers(values: Iterable[Any]) -> list[Restorer]:
    found = []
    for value in values:
        with contextlib.suppress(Exception):  # a lazy or sparse tensor, say
            found += [restore for adapter in ADAPTERS for restore in [adapter.restorer(value)] if restore]
    return found


@functools.lru_cache(maxsize=1)
def _generators_of(module: ModuleType) -> list[Any]:
    return [value for value in vars(module).values() if not adapter_of(value) and _restorers([value])]


class Snapshot:
    """Of the random generators and small arrays in a test's fixtures and attributes, and its module's generators."""

    def __init__(self, item: Any) -> None:
        self._restorers: list[Restorer] = []
        with contextlib.suppress(Exception):  # not every item is a function's
            given = [*item.funcargs.values(), *getattr(item.instance, "__dict__", {}).values()]
            given += [part for value in given for part in items_of(value)]
            self._restorers = _restorers([*_generators_of(item.module), *given[:MOST_VALUES]])

    def restore(self) -> None:
        for restore in self._restorers:
            with contextlib.suppress(Exception):  # the test has resized it
                restore()
