"""In an ordinary run, adds the measurements of a failed comparison to the failure's text, for opflake to judge."""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from typing import Any
from xml.etree import ElementTree

import pytest
from _pytest.junitxml import bin_xml_escape, mangle_test_address, xml_key

from . import comparisons, failures, libraries, noise, observing, seeds, tracing, user_code
from .forking import Json
from .frameworks.base import STEP
from .hooks import hook
from .margins import MarginFile
from .snapshot import Snapshot

MARK = "opflake-record: "
MOST_SECONDS = 300  # of measuring, in each process; OPFLAKE_RECORD_SECONDS sets another
_FOR_THE_PLUGIN = ("shown", "picks", "key", "start", "must_fail")


def _for_the_record(comparison: Json) -> Json:
    return {name: value for name, value in comparison.items() if name not in _FOR_THE_PLUGIN}


def _reported_name(item: pytest.Item) -> str:
    """As opflake will read it from pytest's JUnit file."""
    return ".".join(filter(None, [item.config.getoption("junitprefix", None), *mangle_test_address(item.nodeid)]))


def _keep_to_itself(config: pytest.Config) -> None:
    """A fork must not print, nor report its subtests to a file or to pytest-xdist's controller."""
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    for listener in config.hook.pytest_runtest_logreport.get_hookimpls():
        if not listener.hookwrapper and not getattr(listener, "wrapper", False):
            setattr(listener, "function", lambda *arguments: None)


class RetriedAttempts:
    """pytest's JUnit file drops the text and the record of an attempt that was retried. This puts them back."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        junit = self._config.stash.get(xml_key, None)
        if junit and str(report.outcome) == "rerun":
            attempt = ElementTree.Element("flakyFailure", type="rerun")
            attempt.text = bin_xml_escape(report.longreprtext)
            junit.node_reporter(report).append(attempt)


class Recording:
    def __init__(self) -> None:
        self._seconds_left = float(os.environ.get("OPFLAKE_RECORD_SECONDS", MOST_SECONDS))
        self._margins = MarginFile()
        self._started = 0.0
        self._given = Snapshot(None)
        self._measured: Json | None = None  # for the present attempt
        self._subtest_failed: bool | None = None  # None but in a fork

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        user_code.begin_test(item)
        self._started, self._measured = time.monotonic(), None
        seeds.mark()
        self._given = Snapshot(item)
        comparisons.log = self._margins.new_log()
        yield

    def pytest_runtest_teardown(self) -> None:
        comparisons.log, self._given = None, Snapshot(None)

    def _again(self, item: pytest.Item) -> bool:
        gc.freeze()  # or the collector would make the fork copy every page
        _keep_to_itself(item.config)
        self._subtest_failed = False
        seeds.return_to_mark()
        self._given.restore()
        try:
            item.runtest()
        except pytest.xfail.Exception:
            pass
        except BaseException:
            return False
        unittest_errors = [error for error in getattr(item, "_excinfo", None) or ()
                           if not isinstance(error.value, pytest.xfail.Exception)]
        return not self._subtest_failed and not unittest_errors

    def _measure(self, item: pytest.Item, failed: Json) -> Json:
        if failed.get("dtype") not in STEP and "torch" not in sys.modules:
            return {}
        if hasattr(item.config.hook, "pytest_timeout_cancel_timer"):
            item.config.hook.pytest_timeout_cancel_timer(item=item)  # the time taken here is not the test's
        libraries.release_threads()
        started = time.monotonic()
        subject = noise.MeasuredTest(lambda: self._again(item), getattr(item, "function", None),
                                     10 + 20 * (started - self._started), started + self._seconds_left)
        trace = tracing.trace(subject, failed, name=_reported_name(item), with_values="OPFLAKE_CASES" in os.environ)
        measured = observing.measured(subject, failed) if failed.get("dtype") in STEP else {}
        self._seconds_left -= time.monotonic() - started
        return {**measured, "trace": trace} if trace else measured

    def _record_of(self, item: pytest.Item, failed: Json) -> Json:
        """The first failure of an attempt carries all of its comparisons, and each later subtest its own."""
        if self._measured is None:
            self._measured = self._measure(item, failed)
            return {"comparisons": [failed], **self._measured}
        own = [found for found in self._measured.get("comparisons", []) if found.get("bits") == failed.get("bits")]
        return {"comparisons": own[:1] or [failed], "problem": "" if own else "it did not fail alike again"}

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        report, log = (yield).get_result(), comparisons.log
        if report.passed and log and self._subtest_failed is None:
            self._margins.keep(item.nodeid, log)
        if not report.failed or not call.excinfo or not log:
            return
        if self._subtest_failed is not None:
            self._subtest_failed = True
            return
        failed = failures.failed_comparison(log, call.excinfo.value)
        found = self._record_of(item, failed) if failed else {}
        if not failed and self._measured is None and failures.assertions_behind(call.excinfo.value):
            found = self._measure(item, {})  # a condition of the test's own can still be traced
        if (found or comparisons.unhooked) and hasattr(report.longrepr, "addsection"):
            record: Json = {"protocol": observing.PROTOCOL, "unhooked": comparisons.unhooked, **found}
            record["comparisons"] = list(map(_for_the_record, record.get("comparisons", [])))
            report.longrepr.addsection("opflake", MARK + json.dumps(record, separators=(",", ":")))
