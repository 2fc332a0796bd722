"""Decides what unseeded generators draw. One that the tests seed themselves is left to them."""

from __future__ import annotations

import functools
import hashlib
import linecache
import random
import re
import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any, Callable

from . import imports, user_code


@dataclass
class _Global:
    """A library's global generator."""

    seed: Callable[[int], object]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    digest: Callable[[Any], bytes]
    seeded_by_user: bool = False
    seedings: int = 0
    saved: Any = None
    at_start: bytes = b""

    def now(self) -> bytes:
        return self.digest(self.get_state())


_globals: list[_Global] = []
_entropy = random.Random()  # stands in for the system's, for generators that are made without a seed
_handed_out: list[int] = []
_seed: int | None = None
_saved = False
_mark: tuple[int, list[tuple[_Global, Any]]] = 0, []


def _hand_out(bits: int) -> int:
    _handed_out.append(_entropy.getrandbits(bits))
    return _handed_out[-1]


def _fresh_entropy(bits: int, caller: FrameType) -> int:
    entropy = _entropy.getrandbits(bits)
    path = caller.f_code.co_filename
    # RandomState(seed) asks for entropy too, and throws it away.
    discarded = re.search(r"RandomState\((?!\)|None|seed=None)", linecache.getline(path, caller.f_lineno))
    if (_saved or user_code.is_users(path)) and not discarded:
        _handed_out.append(entropy)
    return entropy


def _notice_seeding(generator: _Global, owner: Any, name: str) -> None:
    real = getattr(owner, name)

    @functools.wraps(real)
    def seed(*args: Any, **kwargs: Any) -> Any:
        generator.seedings += 1
        generator.seeded_by_user = any(value is not None for value in (*args, *kwargs.values()))
        return real(*args, **kwargs)

    imports.replace(owner, name, seed)


def _adopt(generator: _Global, seed_function: str, *owners: Any) -> None:
    for owner in owners:
        _notice_seeding(generator, owner, seed_function)
    if _seed is not None:
        generator.seed(_seed)
    generator.at_start = generator.now()
    _globals.append(generator)


def _adopt_python() -> None:
    real = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        frame = sys._getframe(1)
        caller = frame.f_back if frame.f_code.co_name == "__init__" and frame.f_back else frame
        # Libraries name temporary files and connections from theirs, which must not repeat.
        controlled = a is None and user_code.is_users(caller.f_code.co_filename)
        real(self, _fresh_entropy(128, caller) if controlled else a, version)

    setattr(random.Random, "seed", seed)
    _adopt(_Global(random.seed, random.getstate, random.setstate, lambda state: b"%d" % hash(state[1])), "seed", random)


def _adopt_numpy(module: Any) -> None:
    # Every SeedSequence without a seed asks this function: default_rng(), RandomState(), PCG64().
    imports.replace(module.bit_generator, "randbits", lambda bits: _fresh_entropy(bits, sys._getframe(1)))
    generator = _Global(module.seed, module.get_state, module.set_state,
                        lambda state: bytes(state[1].tobytes() + repr(state[2:]).encode()))
    _adopt(generator, "seed", module, module.mtrand)


def _adopt_torch(torch: Any) -> None:
    default = torch.default_generator
    _adopt(_Global(default.manual_seed, default.get_state, default.set_state, lambda state: bytes(state.tolist())),
           "manual_seed", torch, torch.random)


def _adopt_tensorflow_ops(seeding: Any) -> None:
    """A global seed would also change what an op with a seed of its own draws, so only those with neither get one."""
    real, eager = seeding.get_seed, seeding.context

    def get_seed(op_seed: Any) -> Any:
        chosen = real(op_seed)
        return (1, _hand_out(31)) if chosen[0] is None else chosen

    def restart(seed: int) -> None:
        if eager.context_safe() and eager.global_seed() is None:
            eager.set_global_seed(None)  # drops the kernels, each of which keeps its place in its seed's sequence

    seeding.get_seed = get_seed
    _globals.append(_Global(restart, lambda: None, lambda state: None, lambda state: b""))


def _adopt_tensorflow_generators(module: Any) -> None:
    module.non_deterministic_ints = lambda shape, dtype="int64": sys.modules["tensorflow"].random.stateless_uniform(
        shape, (1, _hand_out(31)), None, None, dtype)


def install(seed: int | None) -> None:
    """`seed` is for what is drawn while modules are imported; None leaves that to chance."""
    global _seed
    _seed = seed
    _entropy.seed(seed)
    _adopt_python()
    imports.when_imported("numpy.random", _adopt_numpy)
    imports.when_imported("torch", _adopt_torch)
    if seed is not None:
        imports.when_imported("tensorflow.python.framework.random_seed", _adopt_tensorflow_ops)
        imports.when_imported("tensorflow.python.ops.stateful_random_ops", _adopt_tensorflow_generators)


def save() -> None:
    """Keeps the state of the generators that the user has seeded, for begin() to return to."""
    global _saved
    _saved = True
    for generator in _globals:
        generator.saved = generator.get_state() if generator.seeded_by_user else None


def mark() -> None:
    """Before each test of an ordinary run, so it costs little. The test draws what it would have drawn."""
    global _saved, _mark
    _saved = True
    _handed_out.clear()
    _mark = _entropy.getrandbits(31), [(generator, generator.get_state()) for generator in _globals]
    _entropy.seed(_mark[0])


def return_to_mark() -> None:
    _entropy.seed(_mark[0])
    for generator, state in _mark[1]:
        generator.set_state(state)


def drew_unseeded() -> bool:
    return bool(_handed_out) or any(not one.seeded_by_user and one.now() != one.at_start for one in _globals)


def begin(seed: int) -> None:
    global _seed
    _seed = seed
    _entropy.seed(seed)
    _handed_out.clear()
    for generator in _globals:
        generator.seeded_by_user = generator.saved is not None
        if generator.seeded_by_user:
            generator.set_state(generator.saved)
        else:
            generator.seed(seed)
        generator.at_start = generator.now()


def rewind_unseeded() -> None:
    """For the next test of a suite. It draws as it would alone, unless an earlier test has seeded the generator."""
    _entropy.seed(_seed)
    _handed_out.clear()
    for generator in _globals:
        if not generator.seeded_by_user and _seed is not None:
            generator.seed(_seed)
            generator.at_start = generator.now()


def seedings() -> int:
    return sum(generator.seedings for generator in _globals)


def draws() -> str:
    """A hash of what was drawn since begin(). It is the same for two seeds if the test does not depend on them."""
    moved = [state for one in _globals for state in [one.now()] if state != one.at_start]
    return hashlib.sha256(repr((moved, _handed_out)).encode()).hexdigest()[:16]
