"""An admin's ways out, secrets, and what the daemon keeps."""

import gzip
import sqlite3
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_a_job_stays_required_until_it_is_retired(ci):
    for number in range(70):
        for job in ("old", "lint") if number < 2 else ("new", "lint"):
            ci.upload(ci.junit([job]), commit=f"c{number}", job=job, branch="main")
    assert [ci.decision(f"c{number}") for number in (1, 2, 3, 69)] == ["pass", "pending", "pending", "pending"]
    ci.take_way_out("c69")
    assert ci.decision("c2") == ci.decision("c69") == "pass"
    assert ci.get("audit")["items"][0]["action"] == "job.retire"
    assert ci.call("DELETE", f"retirements/{ci.get('retirements')['items'][0]['id']}")[0] == 200
    assert ci.decision("c69") == "pending"
    assert ci.call("POST", "retirements", {"job": "typo"})[0] == 404


def test_a_job_runs_on_main_alone(ci):
    ci.upload(ci.junit(), commit="c0", branch="main", job="slow")
    for commit, branch in ("c0", "main"), ("pr", "topic"), ("c1", "main"):
        ci.upload(ci.junit(), commit=commit, branch=branch)
    ci.post("retirements", {"job": "slow", "except_on": "main"})
    assert (ci.decision("pr"), ci.decision("c1")) == ("pass", "pending")


def test_a_smaller_suite_is_accepted_once_for_a_change_and_its_merge(ci):
    ci.upload(ci.junit(100), commit="c0", branch="main")
    ci.upload(ci.junit(60), commit="pr", branch="topic")
    assert ci.decision("pr", base="main") == "block"
    ci.take_way_out("pr", base="main")
    assert ci.get("audit")["items"][0]["detail"].startswith("60 tests in place of 100")
    for commit, tests, decision in ("c1", 61, "pass"), ("c2", 58, "pass"), ("c3", 30, "block"):
        ci.upload(ci.junit(tests), commit=commit, branch="main")
        assert ci.decision(commit) == decision
    assert ci.decision("pr", base="c0") == "pass"


def test_a_job_says_that_it_selects(ci):
    ci.upload(ci.junit(100), commit="c0")
    ci.upload(ci.junit(2), selects="on")
    ci.upload(ci.junit(2), commit="c2")
    assert (ci.decision(), ci.decision("c2")) == ("pass", "block")


def stored_text(daemon):
    daemon.stop()
    with sqlite3.connect(daemon.data / "opflake.db") as database:
        rows = database.execute("select lines from failure_block union select names from test_names").fetchall()
    daemon.start()
    unpacked = subprocess.run(["zstd", "-dc"], input=b"".join(row[0] for row in rows), capture_output=True, check=True)
    return unpacked.stdout + (daemon.data / "opflake.db").read_bytes()


def test_a_test_prints_its_environment(ci):
    ci.write("test_a.py", """import os
def test_environment():
    print(dict(os.environ))
    assert False, str(dict(os.environ))
""")
    secret = "plain-looking-<9f3k>"
    ci.run(*ci.PYTEST, "-vv", NIGHTLY_PASSWORD=secret)
    ci.deliver("log", "-vv", commit="c2")
    log = ci.shell(*ci.PYTEST, "-vv", NIGHTLY_PASSWORD=secret).stdout
    (ci.folder / "log.gz").write_bytes(gzip.compress(log.encode()))
    assert ci.opflake("upload", "log.gz", NIGHTLY_PASSWORD=secret).returncode == 0
    ci.upload(ci.junit([], **{f"t[{ci.daemon.token}]": "AssertionError"}), commit="c3")
    served = "".join(ci.call("GET", route)[1] for route in ["findings", "tests", "clusters"])
    assert len(ci.get("findings")["items"]) == 4 and "[masked]" in served
    assert "9f3k" not in served and ci.daemon.token[:16] not in served
    assert ci.daemon.token[4:20].encode() not in stored_text(ci.daemon)


def test_a_run_and_a_project_are_deleted(ci):
    kept = ci.upload(ci.junit(), branch="main")
    leak = ci.upload(ci.junit(t0="AssertionError: oops"), commit="c2", branch="main", url="https://ci.example/zq81x")
    ci.quarantine("t0")
    assert len(ci.get("attention")["items"]) == 1
    assert ci.call("DELETE", f"runs/{leak['id']}")[0] == 200
    assert ci.call("GET", f"runs/{leak['id']}")[0] == 404
    assert [run["id"] for run in ci.get("runs")["items"]] == [kept["id"]]
    assert ci.get("findings")["items"] == ci.get("attention")["items"] == ci.get("tests", failed="on")["items"] == []
    assert (ci.gate("main")["commit"], ci.decision("c2")) == ("c1", "pending")
    assert ci.get("audit")["items"][0]["action"] == "run.delete"
    assert b"zq81x" not in stored_text(ci.daemon)

    token = ci.post("tokens", {"name": "ci", "scope": "read"})["token"]
    assert ci.daemon.call("DELETE", ci.path)[0] == 200
    assert ci.call("GET", "runs")[0] == 404 and ci.daemon.call("GET", "/api/v1/session", token=token)[0] == 401
    assert "project.delete" in ci.daemon.call("GET", "/api/v1/audit")[1]
    ci.upload(ci.junit(["fresh"]))
    assert [test["test"] for test in ci.get("tests")["items"]] == ["s.fresh"]


def test_retention_keeps_the_proof(ci):
    ci.upload(ci.junit(t0=ci.OUT_OF_MEMORY))
    ci.upload(ci.junit(), attempt=2)
    ci.daemon.stop()
    with sqlite3.connect(ci.daemon.data / "opflake.db") as database:
        database.execute("update run set received = 1")
    ci.write("opflake.toml", "retention_days = 1\n")
    ci.daemon.start("--config", ci.folder / "opflake.toml")
    while ci.get("findings")["items"][0]["excerpt"]:
        time.sleep(0.02)
    assert ci.decision() == "pass"


def test_a_failure_of_format_2_counts_the_passes_of_its_ctest_program(ci):
    for number, report in enumerate([ci.junit(["kernels"]), ci.junit([], **{"Gelu.Tail": ci.wrong()})] * 2):
        ci.upload(report.replace('classname="s" name="Gelu', 'classname="kernels" name="Gelu')
                  .replace('classname="s"', 'classname="kernels"'), commit=f"c{number}", branch="main")

    def commits_with_results():
        return len(ci.get("history", test="kernels.Gelu.Tail")["commits"])

    assert commits_with_results() == 2
    ci.daemon.stop()
    with sqlite3.connect(ci.daemon.data / "opflake.db") as database:
        database.execute("update revision set from_format_2 = 1")
    ci.daemon.start()
    assert commits_with_results() == 4


def test_a_database_of_format_2_opens_whole(ci):
    ci.daemon.stop()
    ci.daemon.data = ci.folder
    with sqlite3.connect(ci.folder / "opflake.db") as database:
        for file in "storage/sqlite/migrations/001.sql", "storage/sqlite/migrations/002.sql", "tests/gate/format-2.sql":
            database.executescript((ROOT / file).read_text())
    ci.daemon.start()
    ci.path = "/api/v1/projects/demo"

    runs = ci.get("runs", limit=100)["items"]
    assert (len(runs), [run["complete"] for run in runs].count(False)) == (15, 1)
    commits = [commit["commit"] for commit in ci.get("commits", branch="main")["items"]]
    assert commits == [digit * 40 for digit in "a7654321"]
    assert len(ci.get("findings")["items"]) == 5
    assert ci.get("quarantines", all="true")["items"][0]["owner"] == "kernels"
    assert len(ci.get("history", test="s.t0")["commits"]) == 7
    served = ci.call("GET", "findings")[1]
    assert "[masked]" in served and "opf_0123" not in served
    assert [ci.decision(name) for name in ("1" * 40, "2" * 40, "v1", "main")] == ["pass", "pass", "pass", "block"]
    # The job that had stopped long before is not waited for, and the one that had not is.
    ci.upload(ci.junit(["other"]), commit="b" * 40, branch="main", job="other")
    assert ci.gate("main")["waiting"] == ["Job test has not reported any test."]
