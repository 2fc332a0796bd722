"""A run that did not end normally, or did not run what it used to, is no proof."""

import os
import time

import pytest

STOPS = {"signal": "os.kill(os.getpid(), signal.SIGINT); time.sleep(60)", "exit": "pytest.exit('enough')"}


@pytest.mark.parametrize("stop", STOPS)
def test_pytest_is_stopped_before_a_failing_test(ci, how, stop):
    ci.write("test_a.py", f"""import os, signal, time, pytest
def test_first(): pass
def test_stops():
    if "STOP" in os.environ: {STOPS[stop]}
def test_last(): assert "STOP" not in os.environ
""")
    ci.deliver(how, STOP="1")
    assert ci.decision() == "block"
    ci.deliver(how, attempt=2)
    assert ci.decision() == "pass"


def test_pytest_has_an_internal_error(ci, how):
    ci.write("test_a.py", "def test_first(): pass\ndef test_second(): pass\n")
    ci.write("conftest.py", """def pytest_runtest_logstart(nodeid):
    if "second" in nodeid: raise OSError("broken hook")
""")
    ci.deliver(how)
    assert ci.decision() == "block"


@pytest.mark.parametrize("fault", ["", "tear-down", "set-up", "leak"])
@pytest.mark.parametrize("way", ["run", "log", "xml and status"])
def test_googletest_fails_outside_its_tests(ci, way, fault):
    if way == "run":
        status = ci.run(ci.GTEST, FAULT=fault).returncode
    else:
        done = ci.shell(ci.GTEST, "--gtest_output=xml:report.xml", FAULT=fault)
        status = done.returncode
        ci.write("test.log", done.stdout + done.stderr)
        words = ["test.log"] if way == "log" else ["report.xml", "--status", status]
        assert ci.opflake("upload", "--commit", "c1", *words).returncode == 0
    assert bool(status) == bool(fault)
    assert ci.decision() == ("block" if fault else "pass")


@pytest.mark.parametrize("obstacle", ["REQUIRED_FILES", "WORKING_DIRECTORY"])
@pytest.mark.parametrize("way", ["run", "junit"])
def test_ctest_cannot_start_a_test(ci, way, obstacle):
    ci.write("CTestTestfile.cmake", f"""add_test(fine true)
add_test(stuck true)
set_tests_properties(stuck PROPERTIES {obstacle} {ci.folder}/absent)
""")
    if way == "run":
        assert ci.run("ctest").returncode == 8
    else:
        ci.shell("ctest", "--output-junit", "junit.xml")
        ci.upload((ci.folder / "junit.xml").read_text())
    assert ci.decision() == "block"


def test_a_header_counts_failures_that_no_element_shows(ci):
    ci.upload(ci.junit().replace('name="s">', 'name="s" tests="3" failures="2">'))
    assert ci.decision() == "block"


def test_an_unknown_harness_fails_after_a_green_run(ci):
    ci.write("test_a.py", "def test_first(): pass\n")
    green = ci.shell(*ci.PYTEST).stdout
    ci.upload(green + "checking qdot ... FAILED\n1 of 9 checks failed\nmake: *** [check] Error 1\n")
    assert ci.decision() == "block"


@pytest.mark.parametrize("report, query", [("<testsuite><testcase name='a'/><testc", {}), ("", {}),
                                           ("<testsuite/>", {}),
                                           ("<testsuite><testcase name='a'/></testsuite>", {"isa": "avx3"})])
@pytest.mark.parametrize("cure", ["retry", "admin"])
def test_a_report_is_refused_or_empty(ci, report, query, cure):
    ci.upload(ci.junit())
    ci.call("POST", "runs", report, commit="c1", job="test", run=1, attempt=1, **query)
    assert ci.decision() == "block"
    if cure == "admin":
        ci.take_way_out()
        assert ci.get("audit")["items"][0]["action"] == "run.dismiss"
    else:
        ci.upload(ci.junit(), attempt=2)
        assert ci.decision() == "block"
        ci.upload(ci.junit(["other"]), attempt=2)
    assert ci.decision() == "pass"


@pytest.mark.parametrize("ending", ["assert fast", "os.abort()"])
def test_a_quarantine_does_not_cover_the_tests_that_did_not_run(ci, how, ending):
    if how == "junit" and "abort" in ending:
        pytest.skip("a crash leaves no JUnit file")
    ci.write("test_a.py", f"""import os, pytest
@pytest.mark.parametrize("n", range(300))
def test_early(n): pass
def test_known():
    fast = "BREAK" not in os.environ
    if not fast: {ending}
@pytest.mark.parametrize("n", range(20))
def test_late(n): assert "BREAK" not in os.environ
""")
    ci.deliver(how, "-xv", commit="c0")
    ci.deliver(how, "-xv", BREAK="1")
    ci.quarantine("test_known")
    gate = ci.gate()
    assert (gate["decision"], gate["blocking"], gate["not_run_count"]) == ("block", [], 20)
    assert ci.decision(base="c0") == "block"


# Debian's pytest-rerunfailures leaves no sign of a retry in a JUnit file.
@pytest.mark.parametrize("how", ["run", "log"])
def test_a_wrong_result_is_retried_within_the_run(ci, how):
    ci.write("test_a.py", """seen = []
def test_first(): pass
def test_flaky():
    seen.append(1)
    assert len(seen) * 100 == 200
""")
    assert ci.deliver(how, "--reruns", "1") == 0
    assert ci.decision() == "block"


@pytest.mark.parametrize("system", [
    {"JENKINS_URL": "j", "JOB_NAME": "test", "GIT_COMMIT": "c1"},
    {"TEAMCITY_VERSION": "1", "TEAMCITY_BUILDCONF_NAME": "test", "BUILD_VCS_NUMBER": "c1"}])
def test_a_kept_workspace_holds_the_last_report(ci, system):
    ci.write("reports/junit.xml", ci.junit())
    for _ in range(2):
        assert ci.opflake("upload", "reports", BUILD_NUMBER="1", **system).returncode == 0
    assert ci.decision() == "pass"
    refused = ci.opflake("upload", "reports", "--commit", "c2", BUILD_NUMBER="2", **system)
    assert refused.returncode == 2 and "older than this job" in refused.stderr
    assert ci.decision("c2") == "block"


def test_a_report_is_older_than_the_job(ci):
    ci.write("reports/old.xml", ci.junit(["old"]))
    ci.write("reports/new.xml", ci.junit())
    os.utime(ci.folder / "reports/old.xml", (0, time.time() - 7200))
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
    assert "old.xml is older" in ci.opflake("upload", "reports", "--commit", "c1", "--started", started).stderr
    assert ci.get("runs")["items"][0]["counts"]["total"] == 3


def test_run_takes_no_report_of_an_earlier_build(ci):
    ci.write("junit.xml", ci.junit())
    os.utime(ci.folder / "junit.xml", (0, time.time() - 1))
    assert ci.run(*ci.PYTEST, "--junitxml=junit.xml", "--no-such-option").returncode == 4
    gate = ci.gate()
    assert gate["decision"] == "block" and [found["test"] for found in gate["blocking"]] == ["(job)"]


@pytest.mark.parametrize("skipped", [False, True])
def test_one_of_a_thousand_tests_ran(ci, skipped):
    ci.upload(ci.junit(1000), commit="c0")
    for commit in "c1", "c2":
        ci.upload(ci.junit(1, skipped=[f"t{i}" for i in range(1, 1000) if skipped]), commit=commit)
        gate = ci.gate(commit)
        assert (gate["decision"], gate["not_run_count"], gate["not_run"][0]["test"]) == ("block", 999, "s.t1")
    comparison = ci.get("compare", head="c1", limit=600)
    rest = ci.get("compare", head="c1", limit=600, cursor=comparison["next"])
    assert comparison["counts"]["not-run"] == len({item["test"] for item in comparison["items"] + rest["items"]}) == 999


def test_one_of_a_thousand_tests_was_deleted(ci):
    ci.upload(ci.junit(1000), commit="c0")
    ci.upload(ci.junit(999))
    gate = ci.gate()
    assert (gate["decision"], [test["test"] for test in gate["not_run"]]) == ("pass", ["s.t999"])


def test_a_green_log_has_a_warning(ci, how):
    ci.write("test_a.py", """import warnings
def test_one(): warnings.warn("old", DeprecationWarning)
def test_two(): pass
def test_three(): pass
""")
    ci.deliver(how)
    assert ci.decision() == "pass"
