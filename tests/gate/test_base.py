"""With a base, the gate blocks what the change broke, and lists apart what the base already does."""

import pytest


def history(ci, pattern):
    """Main's commits, oldest first: . passes, F fails, and R fails and passes on retry."""
    for number, mark in enumerate(pattern):
        place = {"commit": f"m{number}", "branch": "main", "parents": f"m{number - 1}"}
        ci.upload(ci.junit() if mark == "." else ci.junit(t0=ci.wrong(0.5 + number % 3 / 10)), **place)
        if mark == "R":
            ci.upload(ci.junit(), attempt=2, **place)


def change(ci, report, **query):
    ci.upload(report, commit="pr", branch="topic", **query)
    assert ci.decision("pr") == "block"
    return ci.gate("pr", base="main")


@pytest.mark.parametrize("pattern", ["F", "..FFF", ".F..F...F..", "...R..", "F.F.."])
def test_what_main_does_is_set_aside(ci, pattern):
    history(ci, pattern)
    gate = change(ci, ci.junit(t0=ci.wrong()))
    assert (gate["decision"], [found["test"] for found in gate["preexisting"]]) == ("pass", ["s.t0"])


@pytest.mark.parametrize("pattern", ["...", "F.", "..F...", ".FFF..", "F.F" + "." * 20])
def test_what_main_has_fixed_blocks(ci, pattern):
    history(ci, pattern)
    assert change(ci, ci.junit(t0=ci.wrong()))["decision"] == "block"


def test_another_test_breaks_too(ci):
    history(ci, "FF")
    gate = change(ci, ci.junit(t0=ci.wrong(), t1=ci.wrong()))
    assert (gate["decision"], gate["blocking"][0]["test"], gate["preexisting"][0]["test"]) == ("block", "s.t1", "s.t0")


@pytest.mark.parametrize("text", ["larger", "Fatal Python error: Segmentation fault", "AssertionError: no gradient"])
def test_the_failure_is_not_mains(ci, text):
    history(ci, "FF")
    assert change(ci, ci.junit(t0=ci.wrong(7) if text == "larger" else text))["decision"] == "block"


def test_main_fails_in_another_variant_or_at_another_level(ci):
    ci.upload(ci.junit(t0=ci.wrong()), branch="main", isa="avx2")
    ci.upload(ci.junit(), branch="main", isa="avx512")
    ci.upload(ci.junit(t1=ci.wrong()), branch="main", onednn="off")
    assert len(change(ci, ci.junit(t0=ci.wrong(), t1=ci.wrong()), isa="avx512")["blocking"]) == 2


def test_a_change_makes_a_rare_flake_constant(ci):
    history(ci, ".....F......F....")
    for attempt in range(1, 6):
        gate = change(ci, ci.junit(t0=ci.wrong()), attempt=attempt)
    assert gate["decision"] == "block"


def test_a_commit_is_not_its_own_precedent(ci):
    history(ci, "..FF")
    assert ci.decision("m2", base="m2") == ci.decision("m2", base="main") == "block"
    assert ci.decision("m3", base="main") == "pass"


def test_a_base_that_is_not_known_sets_nothing_aside(ci):
    history(ci, "FF")
    gate = ci.gate("m1", base="absent")
    assert (gate["decision"], gate["base"]) == ("block", None)


def test_a_base_that_is_still_running_is_waited_for(ci):
    history(ci, ".")
    ci.post("begun", "", commit="m1", branch="main", job="test", begun="key")
    assert change(ci, ci.junit(t0=ci.wrong()))["decision"] == "pending"
    ci.upload(ci.junit(t0=ci.wrong()), commit="m1", branch="main", begun="key")
    assert ci.decision("pr", base="main") == "pass"
