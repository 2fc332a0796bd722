"""Finds what a module makes from sets, clocks and the like as it is imported.

That is the same in every fork, so only new processes can vary it. They are costly, and only the tests that use such a
value need them.
"""

from __future__ import annotations

import ast
import functools
import linecache
from typing import Iterable, Iterator

from .user_code import HINT_NAMES


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    inner = [node for outer in nodes for node in ast.walk(outer)]
    return {"set" if isinstance(node, (ast.Set, ast.SetComp)) else getattr(node, "id", getattr(node, "attr", ""))
            for node in inner} - {""}


def _effects(node: ast.AST) -> Iterator[tuple[set[str], set[str]]]:
    """For each statement in it, the names that it reads and those whose values it may change."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        yield _names_in([*node.decorator_list, node.args]), {node.name}
    elif isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)):
        yield _names_in([node]), _names_in(node.targets if isinstance(node, ast.Assign) else [node.target])
    elif isinstance(node, ast.Expr):
        yield _names_in([node]), _names_in([getattr(node.value, "func", node)])  # as in cases.append(...)
    else:
        parts = list(ast.iter_child_nodes(node))
        inner = [effect for part in parts if not isinstance(part, ast.expr) for effect in _effects(part)]
        header = [part for part in parts if isinstance(part, ast.expr)]
        target = _names_in([node.target] if isinstance(node, ast.For) else [])
        yield _names_in(header), target.union(*(changed for _, changed in inner))
        yield from inner


@functools.lru_cache(maxsize=None)
def _varying_names(path: str) -> frozenset[str]:
    try:
        module = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError, RecursionError):
        return frozenset()
    sources: set[str] = set().union(*HINT_NAMES.values())
    varying: set[str] = set()
    for read, changed in _effects(module):
        if read & sources or read & varying:
            varying |= changed
    return frozenset(varying)


def reaches(files: Iterable[str], names: list[str]) -> bool:
    """Whether code with these names may use such a value. Call it outside the forks, where each file is read once."""
    return any(not _varying_names(path).isdisjoint(names) for path in files)
