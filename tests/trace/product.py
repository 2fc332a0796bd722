"""Runs the built opflake on a suite of this folder."""
import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
OPFLAKE = os.environ.get("OPFLAKE", HERE.parents[1] / "build/bin/opflake")
TORCH_PYTHON = os.environ.get("OPFLAKE_TORCH_PYTHON")


def pytest_on(suite, *options, python=TORCH_PYTHON):
    return [python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", HERE / suite, *options]


def findings_of(*arguments):
    """By the test's own name."""
    printed = subprocess.run([OPFLAKE, *arguments], check=True, stdout=subprocess.PIPE).stdout
    findings = json.loads(printed)["findings"]
    named = {finding["test"][finding["test"].rindex(".test_") + 1:]: finding for finding in findings}
    assert len(named) == len(findings), "a test has two findings"
    return named


def recorded(folder, command, **environment):
    """As a CI step leaves them. Its op cases are replayed if OPFLAKE_CASES is the same folder."""
    subprocess.run([OPFLAKE, "rerun", "--record", "--", *command, f"--junitxml={folder}/report.xml"],
                   env={**os.environ, "OMP_WAIT_POLICY": "passive", **environment}, stdout=subprocess.DEVNULL)
    return findings_of("analyze", "--json", "--no-surrogates", folder)
