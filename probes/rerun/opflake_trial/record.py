"""In an ordinary run, adds the measurements of a failed comparison to the failure's text, for opflake to judge."""

from __future__ import annotations

import json
import os
import secrets
from typing import Any

import pytest

from . import comparisons, libraries, noise, seeds, user_code
from .hooks import hook
from .observing import parameters_of
from .tensors import STEP

MARK = "opflake-record: "
MOST_MEASURED = 50  # failures in one run


class Recording:
    def __init__(self) -> None:
        self._seed = 0
        self._measured = 0

    @hook(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        self._seed = secrets.randbits(31)
        user_code.test_file = str(getattr(item, "path", ""))
        seeds.save(every=True)  # so the test draws what it would have, and its measurements draw the same
        seeds.begin(self._seed)
        comparisons.log = comparisons.Log()
        yield

    def _again(self, item: pytest.Item) -> bool:
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        seeds.begin(self._seed)
        try:
            item.runtest()
        except BaseException:
            return False
        return not getattr(item, "_excinfo", None)  # where pytest keeps a unittest case's failure

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        report = (yield).get_result()
        log, comparisons.log = comparisons.log, None
        if not log or not report.failed or not call.excinfo or not isinstance(call.excinfo.value, AssertionError):
            return
        failed = noise.failed_comparison(log, call.excinfo.value)
        if not failed or not hasattr(report.longrepr, "addsection"):
            return
        measured = {}
        if failed.get("dtype") in STEP and self._measured < MOST_MEASURED:
            self._measured += 1
            libraries.release_threads()
            subject = noise.Subject(lambda: self._again(item), parameters_of(item), 10 + 20 * call.duration)
            measured = noise.measure(subject, failed, deep=True)
        record = {"comparisons": [{**failed, "shown": None}], **measured}
        report.longrepr.addsection("opflake", MARK + json.dumps(record, separators=(",", ":")))
