"""Commits form a graph, and a branch or tag is a name that moves."""

import itertools
import json

import pytest

FULL = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"


@pytest.mark.parametrize("forms", list(itertools.permutations([FULL, FULL[:7], FULL[:12].upper()])))
def test_the_forms_of_a_hash_are_one_commit(ci, forms):
    ci.upload(ci.junit(t0=ci.wrong()), commit=forms[0])
    assert ci.decision(FULL) == "block"
    for job, form in enumerate(forms[1:]):
        ci.upload(ci.junit(), commit=form, job=job)
    assert [ci.decision(form) for form in forms] == ["block"] * 3
    assert [commit["commit"] for commit in ci.get("commits")["items"]] == [FULL]


def test_a_commit_is_fast_forwarded_to_main(ci):
    ci.upload(ci.junit(), commit="c2", branch="feature")
    ci.upload(ci.junit(), commit="c1", branch="main")
    ci.upload(ci.junit(t0=ci.wrong()), commit="c2", branch="main", run=2)
    gate = ci.gate("main")
    assert (gate["commit"], gate["decision"]) == ("c2", "block")
    assert [commit["commit"] for commit in ci.get("commits", branch="main")["items"]] == ["c2", "c1"]


def test_an_older_commit_finishes_last(ci):
    ci.write("junit.xml", ci.junit())
    commits = [ci.commit() for _ in range(4)]
    ci.git("clone", "-q", "--depth", "1", f"file://{ci.folder}", "shallow")
    ci.opflake("upload", "junit.xml", "--branch", "main", GIT_DIR="shallow/.git")
    ci.opflake("upload", "junit.xml", "--branch", "main", "--commit", commits[2])
    ci.opflake("upload", "junit.xml", "--branch", "main", "--commit", commits[0][:9])
    assert ci.gate("main")["commit"] == commits[3]
    assert [commit["commit"] for commit in ci.get("commits")["items"]] == [commits[3], commits[2], commits[0]]
    assert ci.get("compare", head=commits[2])["base"] == commits[0]


def test_an_old_run_of_a_moved_tag_is_retried(ci):
    ci.upload(ci.junit(), commit="c1", tag="v1")
    ci.upload(ci.junit(t0=ci.wrong()), commit="c2", tag="v1", run=2)
    ci.upload(ci.junit(), commit="c1", tag="v1", attempt=2)
    assert ci.gate("v1")["commit"] == "c2"


@pytest.mark.parametrize("kind", ["branch", "tag"])
def test_a_name_that_is_moved_back_does_not_pass_for_the_commit_that_it_left(ci, kind):
    name = {kind: "stable"}
    broken = ci.junit(t0=ci.wrong())
    ci.upload(broken, commit="c1", started="2026-01-01T00:00:00Z", **(name if kind == "branch" else {}))
    ci.upload(ci.junit(), commit="c2", parents="c1", run=2, started="2026-01-02T00:00:00Z", **name)
    if kind == "branch":
        ci.upload(broken, commit="c1", attempt=2, started="2026-01-03T00:00:00Z", **name)
    assert ci.decision("stable") == "pass"
    ci.upload(broken, commit="c1", run=3, started="2026-01-04T00:00:00Z", **name)
    gate = ci.gate("stable")
    assert (gate["commit"], gate["decision"], ci.decision("c2")) == ("c1", "block", "pass")
    ci.upload(ci.junit(), commit="c3", parents="c1", run=4, started="2026-01-05T00:00:00Z", **name)
    assert ci.decision("stable") == "pass"


def test_the_main_branch_can_be_named(ci):
    for number, branch in enumerate(["release", "master", "master"]):
        ci.upload(ci.junit(), commit=f"c{number}", branch=branch)
    assert ci.get("commits")["main_branch"] == "master"
    ci.write("opflake.toml", f'[projects.{ci.project}]\nmain_branch = "release"\n')
    ci.daemon.stop()
    ci.daemon.start("--config", ci.folder / "opflake.toml")
    assert [commit["commit"] for commit in ci.get("commits", branch="HEAD")["items"]] == ["c0"]


def test_parents_that_form_a_cycle_do_no_harm(ci):
    ci.upload(ci.junit(), commit="c1", parents="c2")
    ci.upload(ci.junit(), commit="c2", parents="c1,c2")
    assert ci.decision("c1") == ci.decision("c2", base="c1") == "pass"


def pull_request(ci, head, base, source="acme/net"):
    event = {"pull_request": {"head": {"sha": head, "repo": {"full_name": source}}, "base": {"sha": base}}}
    ci.write("event.json", json.dumps(event))
    return {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "pull_request", "GITHUB_EVENT_PATH": "event.json",
            "GITHUB_REPOSITORY": "acme/net", "GITHUB_SHA": "merge", "GITHUB_HEAD_REF": "main",
            "GITHUB_BASE_REF": "main", "GITHUB_REF_NAME": "7/merge", "GITHUB_JOB": "test"}


@pytest.mark.parametrize("base", ["c1", "never-tested"])
def test_a_pull_request_is_its_head_and_finds_its_base(ci, base):
    ci.write("junit.xml", ci.junit(t0=ci.wrong()))
    ci.upload(ci.junit(t0=ci.wrong()), branch="main")
    github = pull_request(ci, FULL, base, source="guest/net")
    ci.opflake("upload", "junit.xml", **github)
    run = ci.get("runs")["items"][0]
    assert (run["commit"], run["branch"]) == (FULL, "guest:main")
    gate = ci.opflake("gate", **github)
    assert gate.returncode == 0 and "Failing at the base too (1)" in gate.stdout
    assert ci.opflake("gate", "--strict", **github).returncode == 1
    assert ci.opflake("gate", "--commit", FULL).returncode == 1
    assert ci.opflake("gate", "--commit", FULL, "--base", "origin/main").returncode == 0
