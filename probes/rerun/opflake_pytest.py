"""The pytest plugin. It runs and measures; opflake itself judges."""

from __future__ import annotations

import gc
import os
from typing import Any

import pytest

from opflake_trial import bisected_copy, cpuinfo, observing, record, seeds, server
from opflake_trial.hooks import hook
from opflake_trial.names import Names

# Taken from the environment, so that a pytest which a test starts runs as usual.
CONTROL = os.environ.pop("OPFLAKE_CONTROL", "")
RECORDING = bool(os.environ.get("OPFLAKE_RECORD"))

if CONTROL:
    gc.disable()  # until the tests are collected: importing a framework makes little garbage
    bisected_copy.install()
    cpuinfo.install()
if CONTROL or RECORDING:
    seeds.install(int(os.environ.pop("OPFLAKE_SEED")) if CONTROL else None)
    observing.install()


@hook(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Any:
    if CONTROL:
        vars(config.option).update(numprocesses=0, dist="no", tbstyle="native", usepdb=False, maxfail=0,
                                   basetemp=f"{CONTROL}/tmp")
        config.pluginmanager.register(server.Server(CONTROL, config))
    elif RECORDING:
        config.pluginmanager.register(record.Recording())
        config.pluginmanager.register(record.RetriedAttempts(config))
    yield


@hook(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if RECORDING and not CONTROL:  # or namesakes would be one test in the report
        names = Names(config)
        for item in items:
            item._nodeid = names.of(item)
