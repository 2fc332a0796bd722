"""A pass in one variant says nothing of another, and only a pass excuses a mishap."""

import pytest

MISHAP = """import os
def test_small(): pass
def test_large():
    if os.environ.get("FAULT") == "memory": raise MemoryError()
    assert os.environ.get("FAULT") != "wrong"
"""


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("keys", [({}, {}), ({"isa": "avx512"}, {"isa": "avx2"}), ({"variant": "a"}, {"variant": "b"})])
def test_two_legs_share_a_name(ci, keys, order):
    for report, key in [(ci.junit(t1=ci.OUT_OF_MEMORY), keys[0]), (ci.junit(), keys[1])][::order]:
        ci.upload(report, **key)
    assert ci.decision() == "block"
    ci.upload(ci.junit(), attempt=2, **keys[1])
    assert ci.decision() == "block"
    ci.upload(ci.junit(4), attempt=2, **keys[0])
    assert ci.decision() == "pass"


def both_in_one_file(ci, kind, faults):
    ci.write("test_a.py", MISHAP)
    if kind == "ctest":
        ci.write("CTestTestfile.cmake", "".join(
            f'add_test(leg{i} env FAULT={fault} {" ".join(ci.PYTEST)} -v)\n' for i, fault in enumerate(faults)))
        return ci.shell("ctest", "-V").stdout
    logs, suites = "", ""
    for i, fault in enumerate(faults):
        logs += f"py31{i}: commands[0]> pytest -v\n"
        logs += ci.shell(*ci.PYTEST, "-v", "--junitxml=leg.xml", FAULT=fault).stdout
        report = (ci.folder / "leg.xml").read_text()
        suites += report[report.index("<testsuite "):report.index("</testsuites>")]
    return logs if kind == "tox" else f"<testsuites>{suites}</testsuites>"


@pytest.mark.parametrize("kind", ["ctest", "tox", "merged"])
def test_two_legs_share_a_file(ci, kind):
    ci.upload(both_in_one_file(ci, kind, ["memory", "none"]))
    assert ci.decision() == "block"
    ci.upload(both_in_one_file(ci, kind, ["none"]), attempt=2)
    assert ci.decision() == "block"
    ci.upload(both_in_one_file(ci, kind, ["none", "none"]), attempt=3)
    assert ci.decision() == "pass"

    ci.upload(both_in_one_file(ci, kind, ["wrong", "none"]), commit="c2")
    [blocking] = ci.gate("c2")["blocking"]
    assert not blocking["passed_on_retry"] and blocking["verdict"]["class"] != "nondeterministic"


def test_two_workflows_have_a_job_of_one_name(ci):
    ci.write("full.xml", ci.junit(t1="OSError: [Errno 28] No space left on device"))
    ci.write("green.xml", ci.junit())
    github = {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "c1", "GITHUB_JOB": "test"}
    for file, workflow, run, decision in [("full", "CPU", "1", "block"), ("green", "Docs", "2", "block"),
                                          ("green", "CPU", "3", "pass")]:
        ci.opflake("upload", f"{file}.xml", GITHUB_WORKFLOW=workflow, GITHUB_RUN_ID=run, **github)
        assert ci.decision() == decision


def test_a_retry_must_pass_the_test(ci, how):
    ci.write("test_a.py", MISHAP)
    ci.deliver(how, FAULT="memory")
    ci.deliver(how, "-k", "small", attempt=2)
    assert ci.decision() == "block"
    ci.deliver(how, attempt=3)
    assert ci.decision() == "pass"


def test_a_module_that_could_not_be_loaded_passes_on_retry(ci):
    ci.write("test_a.py", "import os\nif 'FAULT' in os.environ: raise MemoryError()\ndef test_one(): pass\n")
    ci.deliver("run", FAULT="memory")
    assert ci.decision() == "block"
    ci.deliver("run", attempt=2)
    assert ci.decision() == "pass"


@pytest.mark.parametrize("how", ["run", "log", "junit"])
@pytest.mark.parametrize("option", ["--output-on-failure", "-V"])
def test_a_program_of_ctest_passes_on_retry(ci, how, option):
    def ctest(commit, attempt=1, **variables):
        if how == "run":
            return ci.run("ctest", option, commit=commit, attempt=attempt, **variables)
        log = ci.shell("ctest", option, "--output-junit", "report", **variables).stdout
        ci.upload(log if how == "log" else (ci.folder / "report").read_text(), commit=commit, attempt=attempt)

    ci.write("test_a.py", MISHAP + "".join(f"def test_other_{i}(): pass\n" for i in range(20)))
    ci.write("CTestTestfile.cmake", f'add_test(kernels {" ".join(ci.PYTEST)} -v)\n')
    ctest("c0")
    ctest("c1", FAULT="memory")
    assert len(ci.gate()["blocking"]) == 1
    ctest("c1", attempt=2)
    ctest("c2")
    assert ci.decision() == ci.decision("c2") == "pass"
    assert not ci.gate()["not_run"] and not ci.gate("c2")["not_run"]


def test_a_retry_lands_on_another_machine(ci):
    ci.upload(ci.junit(t1=ci.OUT_OF_MEMORY), isa="avx512")
    ci.upload(ci.junit(), isa="avx2", attempt=2, onednn="off")
    assert ci.decision() == "block"
    ci.upload(ci.junit(), isa="avx2", attempt=2)
    assert ci.decision() == "pass"


@pytest.mark.parametrize("check", ["status == 'out of memory'", "3 == 4, 'job 7 timed out wrongly'"])
def test_an_assertion_speaks_of_trouble(ci, how, check):
    ci.write("test_a.py", f"""import os
def test_status():
    status = "ok"
    if "FAULT" in os.environ: assert {check}
""")
    ci.deliver(how, FAULT="1")
    ci.deliver(how, attempt=2)
    assert ci.decision() == "block"


def test_a_quarantine_covers_one_assertion(ci, how):
    ci.write("test_a.py", """import os
def test_first(): pass
def test_kernel():
    fast, correct = os.environ["FAULT"] != "slow", os.environ["FAULT"] != "wrong"
    assert fast
    assert correct
""")
    ci.deliver(how, FAULT="slow")
    ci.quarantine("test_kernel")
    ci.deliver(how, commit="c2", FAULT="slow")
    ci.deliver(how, commit="c3", FAULT="wrong")
    assert [ci.decision(commit) for commit in ("c1", "c2", "c3")] == ["pass", "pass", "block"]


@pytest.mark.parametrize("silence", ["skips", "never reports"])
def test_compare_goes_by_variant(ci, silence):
    ci.upload(ci.junit(t0=ci.wrong()), job="a")
    ci.upload(ci.junit(), job="b")
    if silence == "skips":
        ci.upload(ci.junit(skipped=["t0"]), job="a", commit="c2")
        ci.upload(ci.junit(t0="Fatal Python error: Segmentation fault"), job="b", commit="c2")
    else:
        ci.upload(ci.junit(), job="b", commit="c2")
    changes = [(item["change"], item["job"]) for item in ci.get("compare", head="c2")["items"] if item["id"]]
    assert changes == [("new", "b")] * (silence == "skips") + [("not-run", "a")]


def test_the_views_show_the_worst_that_is_open(ci):
    reports = [(ci.junit(t0=ci.wrong(), t1=ci.wrong(), t2=ci.wrong()), "avx512"),
               (ci.junit(t0=ci.OUT_OF_MEMORY), "avx2"),
               (ci.junit(2, t0=ci.OUT_OF_MEMORY), "avx512")]
    for number, (report, isa) in enumerate(reports):
        ci.upload(report, commit=f"c{number}", branch="main", isa=isa)
    ci.upload(ci.junit(), commit="topic", branch="topic", isa="avx512")
    ci.upload(ci.junit(0, skipped=["t0"]), commit="topic", branch="topic", job="amx", isa="amx")
    [item] = ci.get("attention")["items"]
    assert (item["test"], item["verdict"]["severity"]) == ("s.t0", "wrong-result")
    assert ci.get("attention", branch="topic")["items"] == []
    assert "amx" in ci.get("hardware")["never_run"]
