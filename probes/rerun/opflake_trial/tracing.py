"""Hands a failure to the tracer, which is a package of its own."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from typing import Any

from opflake_trace import subject as traced

from . import asserts, comparisons, instrument, noise
from .comparisons import Log, Seen
from .forking import Json
from .frameworks.base import STEP
from .tensors import json_number


class _Compared(BaseException):
    """Ends the test, whose further ops cannot matter."""


def _recheck(subject: noise.MeasuredTest, failed: Json, watcher: instrument.Watcher | None = None) -> Json:
    """Runs the test as far as the comparison that failed. Where that is not known, the whole test stands for it."""
    found: Json = {}

    def note(seen: Seen) -> None:
        found.update(held=seen.held, bits=seen.pair.bits if seen.pair else "")
        found["error"] = json_number(seen.pair.greatest_difference()) if seen.pair else None

    def observe(seen: Seen) -> None:
        if seen.key == str(failed.get("index")):
            note(seen)
            raise _Compared

    def observe_bare(bare: asserts.BareAssert | None, seen: Seen) -> bool:
        if bare and bare.statement.lineno == failed.get("line") and found.get("held", True):
            note(seen)
        return False

    if watcher or failed.get("line"):
        passed = noise.run_watched(subject, watcher or instrument.Watcher(), None, observe, observe_bare)
    else:
        comparisons.log = Log(observe=observe)
        passed = subject.run()
    return found or {"held": passed, "bits": "", "error": None}


def _subject_of(subject: noise.MeasuredTest, failed: Json, **more: Any) -> traced.TracedTest:
    return traced.TracedTest(functools.partial(_recheck, subject, failed), {"bits": failed.get("bits", "")},
                             STEP.get(failed.get("dtype", ""), STEP["bf16"]), subject.timeout, subject.deadline,
                             cases=os.environ.get("OPFLAKE_CASES", ""), **more)


def trace(subject: noise.MeasuredTest, failed: Json, **more: Any) -> Json | None:
    """None where there is nothing to trace. `more` are members of the tracer's TracedTest."""
    if failed.get("structural") and not failed.get("indices"):
        return None
    if failed.get("structural"):
        failed = {}
    found: Json = {}
    tracee = _subject_of(subject, failed, **more)
    if "torch" in sys.modules:
        found = importlib.import_module("opflake_trace.pytorch").trace(tracee)
    if not found and failed.get("dtype") in ("f32", "f64"):
        found = importlib.import_module("opflake_trace.numpy_lines").trace(tracee)
    return {"version": traced.VERSION, "failed": tracee.failed, **found} if found else None


def answer(subject: noise.MeasuredTest, asked: Json) -> Json:
    """To a rerun's request."""
    if asked["fingerprints"]:
        return {"traced": importlib.import_module("opflake_trace.pytorch").fingerprints(_subject_of(subject, {}))}
    return {"traced": trace(subject, asked["failed"] or {}, name=asked["name"], varies=asked["varies"])}
