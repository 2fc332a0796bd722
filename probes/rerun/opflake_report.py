"""Has pytest leave a fresh JUnit file for `opflake run`, beside any that the user asks for."""

from __future__ import annotations

import gc
import os
import shutil
import time

import pytest

from opflake_trial.hooks import hook

# Taken from the environment, so that a pytest which a test starts reports nothing.
FOLDER = os.environ.pop("OPFLAKE_REPORTS", "")
REPORT = os.path.join(FOLDER, "pytest.xml")
START = time.time()


@hook(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if FOLDER and hasattr(config.option, "xmlpath") and not config.option.xmlpath:
        config.option.xmlpath = REPORT


def pytest_collection_finish() -> None:
    # What was imported and collected lives to the end. Not searching it for garbage pays for the report.
    gc.freeze()


@hook(trylast=True)
def pytest_unconfigure(config: pytest.Config) -> None:
    asked = getattr(config.option, "xmlpath", None)
    if not FOLDER or asked in (None, REPORT):
        return
    path = os.path.join(config.invocation_params.dir, os.path.expanduser(os.path.expandvars(str(asked))))
    if os.path.isfile(path) and os.path.getmtime(path) >= START:
        shutil.copyfile(path, REPORT)
