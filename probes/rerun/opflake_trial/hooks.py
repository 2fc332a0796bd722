"""pytest's marker for hooks, which has no types before pluggy 1.3."""

from typing import Callable, TypeVar

import pytest

Hook = TypeVar("Hook", bound=Callable[..., object])


def hook(**options: bool) -> Callable[[Hook], Hook]:
    marker: Callable[..., Callable[[Hook], Hook]] = pytest.hookimpl
    return marker(**options)
