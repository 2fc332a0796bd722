"""Imports once, before forking, what the tests import only as they run. Each fork would otherwise do it again."""

from __future__ import annotations

import importlib
import importlib.util
import os
import signal
import sys
import threading
import warnings

from . import libraries, seeds, user_code
from .forking import fork

MOST_FORKS = 40  # each leaves a process waiting, or repeats the imports before a refused one
MOST_SECONDS = 120
MOST_BYTES = 1 << 18  # of the list, at a time


def _surroundings() -> object:
    return list(sys.path), {**os.environ, "PYTEST_CURRENT_TEST": ""}


def _is_shared(name: str) -> bool:
    """A module of the user's that a test imports by itself is part of that test."""
    package = name.partition(".")[0]
    if package in sys.modules:
        return True
    spec = importlib.util.find_spec(package)
    return bool(spec and spec.origin and not user_code.is_users(spec.origin))


def _imports_unnoticed(name: str) -> bool:
    """False if a test could tell that it was not the one to import the module."""
    before = seeds.draws(), threading.active_count()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            if _is_shared(name):
                importlib.import_module(name)
        except ModuleNotFoundError:
            pass  # an optional one, that a library asked for
    return not warned and not libraries.hang_in_forks() and before == (seeds.draws(), threading.active_count())


class Warming:
    """The forks of every CPU's server list their imports in one file, where a minus sign marks the refused."""

    def __init__(self, path: str) -> None:
        self._list = open(path, "a+", buffering=1, errors="surrogateescape")
        self._read = 0  # bytes of it; a file's own position would be shared with every fork
        self._tried: set[str] = set()
        self._forks = 0
        self._server, self._usual = os.getpid(), _surroundings()
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # A test that has changed the path or the environment may get another module than the server would.
        if os.getpid() != self._server and name not in self._tried and _surroundings() == self._usual:
            self._list.write(name + "\n")

    def catch_up(self) -> bool:
        """Imports what is new on the list, and says whether there was any. That is done in a fork, which goes on as
        the server if all went well, so an import that warns, draws, starts a thread or crashes is left to the tests."""
        news = os.pread(self._list.fileno(), MOST_BYTES, self._read).rpartition(b"\n")[0]
        self._read += len(news)
        listed = dict.fromkeys(news.decode(errors="surrogateescape").split())
        self._tried.update(name[1:] for name in listed if name.startswith("-"))
        names = [name for name in listed if name[0] != "-" and name not in self._tried and name not in sys.modules]
        self._tried.update(names)
        while names and self._forks < MOST_FORKS:
            self._forks += 1
            read_end, write_end = os.pipe()
            child = fork()
            if child == 0:
                os.close(read_end)
                self._succeed(names, write_end)
                return True
            os.close(write_end)
            with open(read_end, "rb") as progress:
                imported = len(progress.read())
            os.waitpid(child, 0)
            if imported == len(names):
                os._exit(0)
            self._list.write(f"-{names.pop(imported)}\n")
        return False

    def become_server(self) -> None:
        self._server = os.getpid()

    def _succeed(self, names: list[str], progress: int) -> None:
        self.become_server()
        signal.alarm(MOST_SECONDS)
        try:
            for name in names:
                if name not in sys.modules and not _imports_unnoticed(name):
                    os._exit(0)
                os.write(progress, b".")
        except BaseException:
            os._exit(0)
        signal.alarm(0)
        os.close(progress)
        self._usual = _surroundings()
