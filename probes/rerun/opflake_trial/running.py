"""Runs tests through pytest's own hooks, under a request's seed, backend and threads."""

from __future__ import annotations

import linecache
import os
import resource
import time
import traceback
from typing import Any, Iterator

import pytest
from _pytest.runner import runtestprotocol

from . import libraries, seeds, user_code
from .forking import Json
from .hooks import hook
from .leftovers import Leftovers
from .observing import Observer

MOST_TEXT = 16_000
MOST_CAUSES = 4
FEWEST_REPEATS = 4  # however slow the test is


def text_of(report: pytest.TestReport | pytest.CollectReport) -> str:
    return report.longreprtext[-MOST_TEXT:].encode(errors="replace").decode()  # JSON has no lone surrogates


def _brief_failure(failure: pytest.ExceptionInfo[BaseException]) -> str:
    """pytest's own account takes longer to write than most op tests take to run."""
    lines: list[str] = []
    cause: BaseException | None = failure.value
    for _ in range(MOST_CAUSES):
        if cause is None:
            break
        places = [f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}\n'
                  f"    {linecache.getline(frame.f_code.co_filename, line).strip()}\n"
                  for frame, line in traceback.walk_tb(cause.__traceback__)
                  if user_code.is_users(frame.f_code.co_filename)]
        lines[:0] = ["Traceback (most recent call last):\n", *places, f"{type(cause).__name__}: {cause}\n"]
        cause = cause.__cause__
    return "".join(lines)


def _ran_in_parallel() -> bool:
    """A fork starts with one thread and no children, so any others were the test's."""
    return (time.process_time() > time.thread_time() or len(os.listdir("/proc/self/task")) > 1
            or resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss > 0)


class Running:
    """A pytest plugin. Each of its methods leaves the process changed, so call them in a fork."""

    def __init__(self) -> None:
        self._result: Json = {}
        self._observer: Observer | None = None

    @hook(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Inside the hook's wrappers, which set the warning filters, but in place of plugins that retry or fork."""
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = (yield).get_result()
        if report.passed:
            return
        error = call.excinfo.value if call.excinfo else AssertionError()
        if report.failed and self._observer:
            self._observer.failed(report, error)
        if self._result["outcome"] in ("fail", "error"):
            return
        if report.failed:
            asserted = isinstance(error, (AssertionError, pytest.fail.Exception))
            self._result.update(outcome="fail" if asserted else "error", text=text_of(report))
        elif hasattr(report, "wasxfail") and call.when == "call":
            self._result.update(outcome="pass", text="xfail")  # it ran, and did as expected
        else:
            self._result.update(outcome="skip", text=text_of(report))

    def _run(self, item: pytest.Item, observer: Observer | None, following: pytest.Item | None = None) -> Json:
        self._result, self._observer = {"outcome": "pass"}, observer
        user_code.begin_test(item)
        if isinstance(item, pytest.Function):
            setattr(item, "repr_failure", _brief_failure)
        started = time.monotonic()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return {**self._result, "seconds": time.monotonic() - started, **(observer.finish() if observer else {})}

    def passes(self, item: pytest.Item, request: Json) -> bool:
        """One run, for a measurement that does its own watching."""
        libraries.use_onednn(request["onednn"])
        seeds.begin(request["seed"])
        return bool(self._run(item, None)["outcome"] == "pass")

    def repeats(self, item: pytest.Item, request: Json) -> Iterator[Json]:
        if request["threads"]:
            libraries.use_threads(request["threads"])
        deadline = time.monotonic() + request["seconds"]
        for repeat in range(request["repeats"]):
            if repeat >= FEWEST_REPEATS and time.monotonic() > deadline:
                return
            libraries.use_onednn(request["onednn"])
            seeds.begin(request["seed"])
            survey = user_code.FunctionsRun() if request["survey"] and not repeat else None
            trial: Json = {**self._run(item, Observer(item)), "repeat": repeat}
            if not repeat:
                hints = (survey.finish() if survey else set()) | ({"parallel"} if _ran_in_parallel() else set())
                trial.update(hints=sorted(hints | libraries.hints()), draws=seeds.draws(),
                             dispatch=libraries.dispatch(), onednn_switch=libraries.switch(),
                             used=survey and survey.used())
            yield trial

    def in_order(self, items: list[pytest.Item], request: Json) -> Iterator[Json]:
        """As pytest would run them: each test finds the fixtures and the state that those before it left."""
        seeds.begin(request["seed"])
        leftovers = Leftovers() if request["watch"] else None
        for item, following in zip(items, [*items[1:], None]):
            libraries.use_onednn(request["onednn"])  # a test may "restore" the switch to on
            trial = self._run(item, Observer(item, light=True), following)
            if leftovers:
                trial["changed"] = leftovers.changed()
            if seeds.drew_unseeded():
                trial["hints"] = ["draws"]
                seeds.rewind_unseeded()
            yield trial
