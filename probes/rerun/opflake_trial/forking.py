"""Runs a piece of work in a fork, so that it leaves no trace and may crash."""

from __future__ import annotations

import json
import os
import random
import select
import signal
import sys
import time
import traceback
import warnings
from dataclasses import dataclass, field
from typing import Any, Callable, Dict, Iterable

Json = Dict[str, Any]


@dataclass
class Forked:
    results: list[Json] = field(default_factory=list)
    status: int = 0  # as waitpid gives it
    finished: bool = False
    timed_out: bool = False


def fork() -> int:
    sys.stdout.flush()
    state = random.getstate()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the process has threads
        child = os.fork()
    random.setstate(state)  # Python seeds it anew in a fork
    return child


def _work_in_child(work: Callable[[], Iterable[Json]], descriptor: int) -> None:
    try:
        # The pipe must outlast the traceback, since the parent kills this process when it closes.
        with open(descriptor, "w", closefd=False) as pipe:
            for result in work():
                sys.stdout.flush()
                print(json.dumps(result), file=pipe, flush=True)
            print("null", file=pipe)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    finally:
        os._exit(0)


def run_forked(work: Callable[[], Iterable[Json]], timeout: float,
               take: Callable[[list[Json]], None] | None = None) -> Forked:
    """`timeout` is for each result that `work` yields. With `take`, results go there as they come."""
    read_end, write_end = os.pipe()
    child = fork()
    if child == 0:
        _work_in_child(work, write_end)
    os.close(write_end)

    forked = Forked()
    received, deadline = b"", time.monotonic() + timeout
    while not forked.finished and not forked.timed_out:
        # Asked first, since the child may write and end just after the wait.
        had_ended = os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if select.select([read_end], [], [], 0.1)[0]:
            block = os.read(read_end, 1 << 20)
            if not block:
                break
            *lines, received = (received + block).split(b"\n")
            forked.finished = b"null" in lines
            (take or forked.results.extend)([json.loads(line) for line in lines if line != b"null"])
            deadline = time.monotonic() + timeout
        elif had_ended:
            break  # something that it started holds the pipe open
        else:
            forked.timed_out = time.monotonic() > deadline
    os.close(read_end)
    os.kill(child, signal.SIGKILL)
    forked.status = os.waitpid(child, 0)[1]
    return forked
