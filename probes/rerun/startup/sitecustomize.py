"""Gives a Python command other than pytest the trial's seed and backend."""

import importlib
import os
import sys
from pathlib import Path

from opflake_trial import bisected_copy, cpuinfo, imports, libraries, seeds

bisected_copy.install()
cpuinfo.install()
seeds.install(int(os.environ["OPFLAKE_SEED"]))
libraries.use_onednn(os.environ["OPFLAKE_ONEDNN"] == "1")
for framework in libraries.FRAMEWORKS:
    imports.when_imported(framework,
                          lambda _: Path(os.environ["OPFLAKE_BACKENDS"]).write_text(libraries.switch() or ""))

# The installation's own sitecustomize, which this one hides, still has to run.
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
this = sys.modules.pop("sitecustomize")
try:
    importlib.import_module("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = this
