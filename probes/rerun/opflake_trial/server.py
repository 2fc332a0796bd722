"""Stands in for pytest's loop over the tests: collects once, then runs each trial that opflake asks for in a fork."""

from __future__ import annotations

import gc
import json
import linecache
import os
import signal
import time
import traceback
from typing import Any, Iterator

import pytest
from _pytest.runner import runtestprotocol

from . import comparisons, libraries, noise, seeds, user_code
from .forking import Forked, Json, run_forked
from .hooks import hook
from .warming import Warming

MOST_TEXT = 16_000
MOST_CAUSES = 4
_NOT_COLLECTED = {"trials": [{"outcome": "skip", "text": "not collected here"}]}


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    parameters: dict[str, Any] = getattr(getattr(item, "callspec", None), "params", {})
    return parameters


def _text_of(report: pytest.TestReport | pytest.CollectReport) -> str:
    return report.longreprtext[-MOST_TEXT:].encode(errors="replace").decode()  # JSON has no lone surrogates


def _death(forked: Forked, timeout: float) -> Json:
    if forked.timed_out:
        return {"outcome": "timeout", "text": f"Timeout: the test did not end within {timeout:g} s"}
    if not os.WIFSIGNALED(forked.status):
        return {"outcome": "crash", "text": f"The process exited with status {os.WEXITSTATUS(forked.status)}"}
    number = os.WTERMSIG(forked.status)
    return {"outcome": "crash", "signal": number, "text": f"Fatal signal {number}: {signal.strsignal(number)}"}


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


def _prepare_to_fork() -> None:
    libraries.release_threads()
    gc.freeze()  # or the collector would make each fork copy every page
    gc.enable()


class Server:
    def __init__(self, control: str) -> None:
        self._control = control
        self._uncollected: dict[str, str] = {}
        self._result: Json = {}
        self._measuring = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected[report.nodeid] = _text_of(report)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = (yield).get_result()
        if self._result["outcome"] in ("fail", "error") or report.passed:
            return
        error = call.excinfo.value if call.excinfo else AssertionError()
        asserted = isinstance(error, (AssertionError, pytest.fail.Exception))
        self._result["outcome"] = "skip" if report.skipped else "fail" if asserted else "error"
        self._result["text"] = _text_of(report)
        if report.failed and asserted and comparisons.log and not self._measuring:
            self._result["comparison"] = noise.failed_comparison(comparisons.log, error)

    def _run(self, item: pytest.Item, request: Json) -> bool:
        self._result = {"outcome": "pass"}
        user_code.test_file = str(getattr(item, "path", ""))
        if isinstance(item, pytest.Function):
            setattr(item, "repr_failure", _brief_failure)
        libraries.use_onednn(request["onednn"])
        seeds.begin(request["seed"])
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        return bool(self._result["outcome"] == "pass")

    @hook(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        """Inside the hook's wrappers, which set the warning filters, but in place of plugins that retry or fork."""
        runtestprotocol(item, log=False, nextitem=None)
        return True

    def _trials(self, item: pytest.Item, request: Json) -> Iterator[Json]:
        if request["threads"]:
            libraries.use_threads(request["threads"])
        for repeat in range(request["repeats"]):
            comparisons.log = log = comparisons.Log()
            survey = user_code.Survey() if request["survey"] and not repeat else None
            self._measuring = repeat > 0
            started = time.monotonic()
            self._run(item, request)
            self._result.update(repeat=repeat, bits=log.bits, seconds=time.monotonic() - started)
            if survey:
                self._result.update(hints=sorted(survey.finish()), onednn_switch=libraries.switch())
            if not repeat:
                self._result.update(draws=seeds.draws(), dispatch=libraries.dispatch())
            yield self._result

    def _answer(self, item: pytest.Item, request: Json) -> Json:
        if request["measure"]:
            self._measuring = True
            subject = noise.Subject(lambda: self._run(item, request), parameters_of(item), request["timeout"])
            return noise.measure(subject, request["measure"], request["deep"])
        forked = run_forked(lambda: self._trials(item, request), request["timeout"])
        death = [] if forked.finished else [{**_death(forked, request["timeout"]), "repeat": len(forked.results)}]
        return {"trials": forked.results + death}

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = {item.nodeid: item for item in session.items}
        greeting = {"tests": list(items), "uncollected": self._uncollected, "drew_at_import": seeds.drew_unseeded(),
                    "onednn_switch": libraries.switch(), "start_seconds": time.process_time()}
        seeds.save()
        warming = Warming(f"{self._control}/../imports")
        _prepare_to_fork()
        with open(f"{self._control}/requests") as requests, open(f"{self._control}/replies", "w") as replies:
            print(json.dumps(greeting), file=replies, flush=True)
            for request in map(json.loads, requests):
                if warming.catch_up():
                    _prepare_to_fork()
                item = items.get(request["test"])
                print(json.dumps(self._answer(item, request) if item else _NOT_COLLECTED), file=replies, flush=True)
        os._exit(0)
