"""Stands in for pytest's loop over the tests: collects once, then does what opflake asks for in forks."""

from __future__ import annotations

import gc
import json
import os
import signal
import time
from pathlib import Path
from typing import Any

import pytest

from . import libraries, observing, seeds
from .forking import Forked, Json, fork, run_forked
from .hooks import hook
from .names import Names
from .running import Running, text_of
from .warming import Warming

REPORT_SECONDS = 0.03  # between reports on a suite; to wake for each result would slow down quick tests


def _death(forked: Forked, timeout: float) -> Json:
    if forked.timed_out:
        return {"outcome": "timeout", "text": f"Timeout: the test did not end within {timeout:g} s"}
    if not os.WIFSIGNALED(forked.status):
        return {"outcome": "crash", "text": f"The process exited with status {os.WEXITSTATUS(forked.status)}"}
    number = os.WTERMSIG(forked.status)
    return {"outcome": "crash", "signal": number, "text": f"Fatal signal {number}: {signal.strsignal(number)}"}


def _prepare_to_fork() -> None:
    libraries.release_threads()
    gc.freeze()  # or the collector would make each fork copy every page
    gc.enable()


class Server:
    def __init__(self, control: str, config: pytest.Config) -> None:
        self._control, self._config = control, config
        self._names = Names(config)
        self._running = Running()
        self._items: dict[str, pytest.Item] = {}
        self._collected: dict[str, Json] = {}  # a trial for each file or class, which stands for its collection

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        report = (yield).get_result()
        trial = {"outcome": "error", "text": text_of(report)} if report.failed else {"outcome": "pass"}
        if report.failed or self._names.of(collector) not in self._collected:
            self._collected[self._names.of(collector)] = trial

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """An argument that names nothing fails here alone."""
        if report.failed and all(trial.get("text") != text_of(report) for trial in self._collected.values()):
            self._collected[report.nodeid] = {"outcome": "error", "text": text_of(report)}

    def _connect(self, control: str) -> None:
        self._requests, self._replies = open(f"{control}/requests"), open(f"{control}/replies", "w")

    def _reply(self, reply: Json) -> None:
        print(json.dumps(reply), file=self._replies, flush=True)

    def _clone(self, control: str) -> Json:
        """A second server, which costs no import."""
        if child := fork():
            return {"pid": child}
        self._requests.close()
        self._replies.close()
        self._connect(control)
        with open(f"{control}/output", "w") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        setattr(getattr(self._config, "_tmp_path_factory", self), "_given_basetemp", Path(control, "tmp"))
        self._warming.become_server()
        return {}

    def _suite(self, request: Json) -> Json:
        """Reports as it goes. After a test that crashes or hangs, a new fork takes up the rest."""
        wanted = [*self._uncollected(), *self._items] if request["suite"] is True else request["suite"]
        self._reply({"more": True, "trials": [{**self._collected[name], "test": name}
                                              for name in wanted if name in self._collected]})
        names = [name for name in wanted if name in self._items]
        while names:
            items, left = [self._items[name] for name in names], iter(names)

            def report(trials: list[Json]) -> None:
                self._reply({"more": True, "trials": [{**trial, "test": name} for trial, name in zip(trials, left)]})
                time.sleep(REPORT_SECONDS)

            forked = run_forked(lambda: self._running.in_order(items, request), request["timeout"], report)
            if not forked.finished:
                report([_death(forked, request["timeout"])])
            names = list(left)
        return {"trials": []}

    def _answer(self, request: Json) -> Json:
        if "clone" in request:
            return self._clone(request["clone"])
        if "suite" in request:
            return self._suite(request)
        if request["test"] not in self._items:
            return {"trials": [self._collected.get(request["test"], {"outcome": "skip", "text": "not collected here"})]}
        item = self._items[request["test"]]
        if request.get("measure"):
            return observing.measure(item, lambda: self._running.passes(item, request), request)
        forked = run_forked(lambda: self._running.repeats(item, request), request["timeout"])
        death = [] if forked.finished else [{**_death(forked, request["timeout"]), "repeat": len(forked.results)}]
        return {"trials": forked.results + death}

    def _uncollected(self) -> list[str]:
        return [name for name, trial in self._collected.items() if trial["outcome"] == "error"]

    def _greeting(self, session: pytest.Session) -> Json:
        for item in session.items:
            name = unique = self._names.of(item)
            while unique in self._items:
                unique = f"{name}#{len(self._items)}"
            self._items[unique] = item
        self._collected = {name: trial for name, trial in self._collected.items() if name not in self._items}
        return {"tests": [*self._uncollected(), *self._items], "uncollected": len(self._uncollected()),
                "reported_as": {name: item.nodeid for name, item in self._items.items() if name != item.nodeid},
                "drew_at_import": seeds.drew_unseeded(), "onednn_switch": libraries.switch(),
                "start_seconds": time.process_time()}

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._config.pluginmanager.register(self._running)  # last, so that its hooks come first
        greeting = self._greeting(session)
        seeds.save()
        self._warming = Warming(f"{self._control}/../imports")
        _prepare_to_fork()
        self._connect(self._control)
        self._reply(greeting)
        while line := self._requests.readline():
            if self._warming.catch_up():
                _prepare_to_fork()
            self._reply(self._answer(json.loads(line)))
        os._exit(0)
