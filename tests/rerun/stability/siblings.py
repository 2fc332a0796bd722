"""Makes two tests of one: with a sound kernel, and with one that loses digits which the problem does not."""

import os

import pytest

SEED = int(os.environ.get("STUDY_SEED", 1))


def siblings(sound, unstable):
    return pytest.mark.parametrize("kernel", [sound, unstable], ids=["sound", "unstable"])
