"""opflake run is the whole CI step."""

import json
import os
import signal
import subprocess
import sys

import pytest

SLOW = """import os, pathlib, sys, time
pathlib.Path("pid").write_text(str(os.getpid()))
def test_first(): pass
def test_slow():
    print("waiting", file=sys.stderr, flush=True)
    time.sleep(300)
"""


def only_run(ci):
    [run] = ci.get("runs")["items"]
    return run


def test_output_input_and_status_pass_through(ci):
    script = "cat; echo to-err >&2; exit 7"
    done = subprocess.run(ci.run_words("sh", "-c", script), cwd=ci.folder, env=ci.environment({}), input="to-out\n",
                          capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "to-out\n") and done.stderr.startswith("to-err\n")
    assert (only_run(ci)["status"], ci.decision()) == (7, "block")


def test_a_command_that_does_not_exist_is_a_failure_of_the_job(ci):
    assert ci.run("no-such-program").returncode == 127
    assert ci.decision() == "block"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_job_is_stopped_from_outside(ci, number):
    ci.upload(ci.junit(), job="other")
    ci.write("test_a.py", SLOW)
    environment = ci.environment({"TMPDIR": str(ci.folder)})
    with subprocess.Popen(ci.run_words(*ci.PYTEST, "-s"), cwd=ci.folder, env=environment, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
        assert "waiting" in job.stderr.readline()
        while not ci.get("runs", state="begun")["items"]:
            pass
        assert ci.decision() == "pending"
        job.send_signal(number)
        job.communicate()
    if number == signal.SIGKILL:
        os.kill(int((ci.folder / "pid").read_text()), signal.SIGKILL)
    else:
        assert job.returncode == {signal.SIGINT: 2, signal.SIGTERM: 143}[number]
    assert ci.decision() == ("pending" if number == signal.SIGKILL else "block")
    ci.write("test_a.py", SLOW.replace("300", "0"))
    ci.run(*ci.PYTEST, attempt=2)
    assert ci.decision() == "pass"


@pytest.mark.parametrize("setting", ["none", "flag", "ini", "isolated"])
def test_pytest_is_asked_for_a_report_and_keeps_the_users(ci, setting):
    ci.write("test_a.py", "def test_one(): pass\ndef test_two(): pass\n")
    ci.write("pytest.ini", "[pytest]\n" + "addopts = --junitxml=own.xml\n" * (setting == "ini"))
    command = [sys.executable, "-E", *ci.PYTEST[1:]] if setting == "isolated" else ci.PYTEST
    ci.run(*command, "-q", *["--junitxml=own.xml"] * (setting == "flag"))
    assert [test["test"] for test in ci.get("tests")["items"]] == ["test_a.test_one", "test_a.test_two"]
    assert (only_run(ci)["counts"]["total"], ci.decision()) == (2, "pass")
    assert (ci.folder / "own.xml").exists() == (setting in ("flag", "ini"))


def test_googletest_fails_once(ci):
    done = ci.run(ci.GTEST, flags=["--json"], FAULT="wrong")
    run = json.loads(done.stdout)
    assert (done.returncode, run["complete"], run["counts"]) == (1, True, {"total": 2, "failed": 1, "skipped": 0})
    assert [finding["test"] for finding in run["findings"]] == ["Kernels.Relu"] and "[  FAILED  ]" in done.stderr


def test_another_command_gives_the_reports_that_it_wrote(ci):
    ci.write("old/junit.xml", ci.junit(t0=ci.wrong()))
    os.utime(ci.folder / "old/junit.xml", (0, 0))
    ci.write("made", ci.junit(5))
    ci.run("sh", "-c", "mkdir -p out/deep && cp made out/deep/TEST-a.xml && echo '<pom/>' >pom.xml && echo done")
    assert (only_run(ci)["counts"]["total"], ci.decision()) == (5, "pass")


@pytest.mark.parametrize("retries", [0, 2])
def test_rounding_is_measured_and_cleared(ci, retries):
    ci.write("test_a.py", """import numpy as np
def test_matmul():
    a, b = np.random.default_rng(0).standard_normal((2, 64, 64)).astype(np.float32)
    np.testing.assert_allclose(a @ b, a.astype(np.float64) @ b, atol=1e-7, rtol=0)
""")
    assert ci.run(*ci.PYTEST, f"--reruns={retries}").returncode == 1
    gate = ci.gate()
    assert gate["decision"] == "pass" and gate["excused"][0]["verdict"]["cleared"]


def test_an_attempt_that_was_retried_has_its_own_verdict(ci):
    ci.write("test_a.py", """import numpy as np
offsets = [0, 1]
def test_matmul():
    a, b = np.random.default_rng(0).standard_normal((2, 64, 64)).astype(np.float32)
    np.testing.assert_allclose(a @ b + offsets.pop(), a.astype(np.float64) @ b, atol=1e-7, rtol=0)
""")
    ci.run(*ci.PYTEST, "--reruns=1")
    assert [item["verdict"]["severity"] for item in ci.gate()["blocking"]] == ["wrong-result"]


def test_a_cap_makes_a_variant(ci):
    ci.run("env", "ONEDNN_MAX_CPU_ISA=SSE41", ci.GTEST, TF_ENABLE_ONEDNN_OPTS="0")
    machine = only_run(ci)["machine"]
    assert (machine["cap"], machine["isa"], machine["onednn"]) == ("ONEDNN_MAX_CPU_ISA=SSE41", "sse41", False)


def test_a_daemon_that_is_down_does_not_change_the_status(ci):
    done = ci.shell(*ci.run_words(ci.GTEST, flags=["--retries", "0"]), OPFLAKE_URL="http://127.0.0.1:1")
    assert done.returncode == 0 and "were not stored" in done.stderr


def test_a_fork_saves_its_run_for_a_trusted_job(ci):
    words = ci.run_words(ci.GTEST, commit="claimed", flags=["--save", "saved", "--branch", "main", "--variant", "gcc"])
    assert ci.shell(*words, OPFLAKE_TOKEN="", FAULT="wrong").returncode == 1
    assert ci.get("runs")["items"] == []
    assert ci.opflake("upload", "--saved", "saved").returncode == 2
    assert ci.opflake("upload", "--saved", "saved", "--commit", "c1", "--run", "9").returncode == 0
    run = only_run(ci)
    assert [run[key] for key in ("commit", "branch", "job", "variant", "status")] == ["c1", "", "test", "gcc", 1]
    assert ci.decision() == "block"
