"""The switches of numerical libraries, and what they say of the CPU."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
from typing import Any, Iterator

from . import imports

FRAMEWORKS = ("torch", "tensorflow", "paddle")
_THREAD_SETTERS = ("openblas_set_num_threads", "openblas_set_num_threads64_", "scipy_openblas_set_num_threads",
                   "scipy_openblas_set_num_threads64_", "MKL_Set_Num_Threads", "omp_set_num_threads")
_THREAD_GETTERS = ("openblas_get_num_threads", "openblas_get_num_threads64_", "scipy_openblas_get_num_threads",
                   "scipy_openblas_get_num_threads64_", "MKL_Get_Max_Threads", "omp_get_max_threads")


def _loaded(pattern: str) -> Iterator[ctypes.CDLL]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        paths = {line[line.index("/"):].rstrip("\n") for line in maps if "/" in line}
    for path in paths:
        if re.search(pattern, os.path.basename(path)) and os.path.exists(path):
            yield ctypes.CDLL(path)


def switch() -> str | None:
    """When oneDNN can be turned off: "trial", at the "start" of a process, or None where there is none."""
    if "tensorflow" in sys.modules or "paddle" in sys.modules:
        return "start"
    torch: Any = sys.modules.get("torch")
    return "trial" if torch and torch.backends.mkldnn.is_available() else None


def use_onednn(enabled: bool) -> None:
    if not enabled:
        imports.when_imported("torch", lambda torch: torch._C._set_mkldnn_enabled(False))


@functools.lru_cache(maxsize=2)
def _thread_functions(names: tuple[str, ...], modules_loaded: int) -> list[Any]:
    """Another module may have brought another library."""
    libraries = _loaded("blas|mkl_rt|omp")
    return [getattr(library, name) for library in libraries for name in names if hasattr(library, name)]


def use_threads(count: int) -> None:
    for setter in _thread_functions(_THREAD_SETTERS, len(sys.modules)):
        setter(count)
    imports.when_imported("torch", lambda torch: torch.set_num_threads(count))


def thread_counts() -> set[int]:
    return {getter() for getter in _thread_functions(_THREAD_GETTERS, len(sys.modules))}


def release_threads() -> None:
    """A forked child would wait for ever on the workers of GNU OpenMP, which the fork leaves behind."""
    for library in _loaded("gomp"):
        if hasattr(library, "omp_pause_resource_all"):
            library.omp_pause_resource_all(1)


def _torch_capability() -> str:
    return str(getattr(getattr(sys.modules.get("torch"), "_C", None), "_get_cpu_capability", str)())


def hints() -> set[str]:
    """By the names of Hint, in storage/model/trial.hpp."""
    holds = {"pytorch": "torch" in sys.modules, "scalar-normals": _torch_capability() == "DEFAULT"}
    return {hint for hint in holds if holds[hint]}


def hang_in_forks() -> bool:
    """JAX and TensorFlow start threads with their first operation, which cannot be stopped again."""
    tensorflow = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    return bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None)
                or getattr(tensorflow, "_context_handle", None) is not None)


def dispatch() -> str:
    """The code paths that the loaded libraries chose."""
    found = [f"PyTorch {_torch_capability()}"] if _torch_capability() else []
    core: Any = sys.modules.get("numpy._core._multiarray_umath") or sys.modules.get("numpy.core._multiarray_umath")
    if hasattr(core, "__cpu_dispatch__"):
        targets = [target for target in core.__cpu_dispatch__ if core.__cpu_features__.get(target)]
        found.append(f"NumPy {targets[-1] if targets else 'baseline'}")
    return ", ".join(found)
