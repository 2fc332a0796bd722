"""Plants one faulty op in each of many drawn models, and counts how often opflake names it.

Usage: OPFLAKE_TORCH_PYTHON=... python3 tests/trace/study.py FIRST_SEED:END_SEED [--no-floor]

Each seed also gives a sound model under a bound that is too tight. A planted fault too small to fail its test is not
counted. With --no-floor the study is several times faster, and no failure is cleared, which could hide a false culprit.
"""
import sys
import tempfile
from collections import Counter

from product import HERE, pytest_on, recorded


def main(seeds, *options):
    plugins = {"PYTEST_ADDOPTS": "-p no_floor", "PYTHONPATH": str(HERE)} if "--no-floor" in options else {}
    with tempfile.TemporaryDirectory() as folder:
        findings = recorded(folder, pytest_on("drawn_models.py"), STUDY_SEEDS=seeds, OPFLAKE_RECORD_SECONDS="86400",
                            **plugins)
    counts = Counter()
    for test, finding in findings.items():
        planted = test.rstrip("]").partition("-")[2] or None
        kind = "planted" if planted else "sound"
        named, verdict = (finding["culprit"] or {}).get("op"), finding["verdict"]
        counts[kind] += 1
        counts[kind, "right"] += named == planted
        counts[kind, verdict["severity"]] += 1
        if named != planted:
            print(f"{test}: named {named}")
    for kind, words in (("planted", "named"), ("sound", "without a culprit")):
        severities = ", ".join(f"{counts[kind, name]} {name}" for name in ("wrong-result", "unknown", "rounding"))
        print(f"{counts[kind]} {kind} models fail, {counts[kind, 'right']} {words}; {severities}")
    return counts["planted", "right"] >= 0.95 * counts["planted"] and counts["sound", "right"] >= 0.99 * counts["sound"]


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
