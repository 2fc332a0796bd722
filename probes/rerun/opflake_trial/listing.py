"""The tests that pytest has collected, by the names that opflake knows them by."""

from __future__ import annotations

from typing import Any

import pytest

from . import seeds
from .forking import Json
from .hooks import hook
from .names import Names
from .running import text_of


class Listing:
    """A pytest plugin."""

    def __init__(self, session: pytest.Session) -> None:
        self._session = session
        self._names = Names(session.config)
        self._items: dict[str, pytest.Item] = {}
        self.tests: dict[str, str] = {}  # with pytest's own name for each
        self.groups: dict[str, Json] = {}  # a trial for each file or class, which stands for its collection

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        report = (yield).get_result()
        trial = {"outcome": "error", "text": text_of(report)} if report.failed else {"outcome": "pass"}
        if report.failed or self._names.of(collector) not in self.groups:
            self.groups[self._names.of(collector)] = trial

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """An argument that names nothing fails here alone."""
        if report.failed and all(trial.get("text") != text_of(report) for trial in self.groups.values()):
            self.groups[report.nodeid] = {"outcome": "error", "text": text_of(report)}

    def take_items(self) -> None:
        for item in self._session.items:
            name = unique = self._names.of(item)
            while unique in self._items:
                unique = f"{name}#{len(self._items)}"
            self._items[unique] = item
        self.tests = {name: item.nodeid for name, item in self._items.items()}
        self.groups = {name: trial for name, trial in self.groups.items() if name not in self.tests}
        seeds.save()

    def has_items(self) -> bool:
        return bool(self._items)

    def item(self, name: str) -> pytest.Item:
        """Collects first, in a process that has not."""
        if not self._items:
            self._session.perform_collect()
            self.take_items()
        return self._items[name]

    def uncollected(self) -> list[str]:
        return [name for name, trial in self.groups.items() if trial["outcome"] == "error"]
