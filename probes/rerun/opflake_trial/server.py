"""Stands in for pytest's loop over the tests: collects once, then does what opflake asks for in forks."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

import pytest
from _pytest.capture import DontReadFromInput

from . import import_time, libraries, observing, seeds
from .forking import Forked, Json, fork, run_forked
from .hooks import hook
from .listing import Listing
from .running import Running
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
        self._running = Running()
        self._handover = Path(control, "listing")
        self._seconds_before = time.process_time()  # a fork's clock starts anew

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
        listing = self._listing
        wanted = [*listing.uncollected(), *listing.tests] if request["suite"] is True else request["suite"]
        self._reply({"more": True, "trials": [{**listing.groups[name], "test": name}
                                              for name in wanted if name in listing.groups]})
        names = [name for name in wanted if name in listing.tests]
        while names:
            left = iter(names)

            def report(trials: list[Json]) -> None:
                self._reply({"more": True, "trials": [{**trial, "test": name} for trial, name in zip(trials, left)]})
                time.sleep(REPORT_SECONDS)

            forked = run_forked(lambda: self._running.in_order(list(map(listing.item, names)), request),
                                request["timeout"], report)
            if not forked.finished:
                report([_death(forked, request["timeout"])])
            names = list(left)
        return {"trials": []}

    def _answer(self, request: Json) -> Json:
        if "clone" in request:
            return self._clone(request["clone"])
        if "suite" in request:
            return self._suite(request)
        listing, name = self._listing, request["test"]
        if name not in listing.tests:
            return {"trials": [listing.groups.get(name, {"outcome": "skip", "text": "not collected here"})]}
        if request.get("measure"):
            if not listing.has_items():
                return {"protocol": observing.PROTOCOL, "traced": None,
                        "problem": "its suite runs JAX or TensorFlow as it loads"}
            item = listing.item(name)
            return observing.measure(item, lambda: self._running.passes(item, request), request)
        forked = run_forked(lambda: self._running.repeats(listing.item(name), request), request["timeout"])
        for trial in forked.results:
            if (used := trial.pop("used", None)) and import_time.reaches(*used):
                trial["hints"].append("hash")
        death = [] if forked.finished else [{**_death(forked, request["timeout"]), "repeat": len(forked.results)}]
        return {"trials": forked.results + death}

    def _serve(self, greeting: Json) -> NoReturn:
        self._config.pluginmanager.register(self._running)  # last, so that its hooks come first
        if {"-s", "--capture=no"}.isdisjoint(self._config.invocation_params.args):
            setattr(sys, "stdin", DontReadFromInput())  # as under pytest's capturing, which opflake turns off
        self._warming = Warming(f"{self._control}/../imports")
        _prepare_to_fork()
        self._connect(self._control)
        self._reply(greeting)
        while line := self._requests.readline():
            if self._warming.catch_up():
                _prepare_to_fork()
            self._reply(self._answer(json.loads(line)))
        os._exit(0)

    @hook(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """A fork collects, and serves. If that has made it unfit to fork, this process serves in its place."""
        self._listing = Listing(session)
        self._config.pluginmanager.register(self._listing)
        if libraries.hang_in_forks():
            raise pytest.UsageError("JAX or TensorFlow ran an operation before the tests were collected, so every fork "
                                    "would hang. Move it into a fixture, or give opflake --runner command.")
        libraries.release_threads()
        if child := fork():
            os.waitpid(child, 0)
            if not self._handover.exists():
                os._exit(0)
            greeting, self._listing.tests, self._listing.groups = json.loads(self._handover.read_text())
            self._serve(greeting)

    @hook(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        listing, drew_at_import = self._listing, seeds.drew_unseeded()
        listing.take_items()
        greeting = {"tests": [*listing.uncollected(), *listing.tests], "uncollected": len(listing.uncollected()),
                    "reported_as": {name: own for name, own in listing.tests.items() if name != own},
                    "drew_at_import": drew_at_import, "onednn_switch": libraries.switch(),
                    "start_seconds": time.process_time() + self._seconds_before}
        if not libraries.hang_in_forks():
            self._serve(greeting)
        self._handover.write_text(json.dumps([greeting, listing.tests, listing.groups]))
        os._exit(0)
