"""Outside its root folder pytest names a test from the argument that led to it, which can leave out the module."""

from __future__ import annotations

from pathlib import Path

import pytest


def _module_path(path: Path) -> str:
    """From the outermost package, or else the whole path."""
    top = path
    while (top.parent / "__init__.py").exists() and top.parent != top:
        top = top.parent
    return str(path.relative_to(top.parent if top != path else path.anchor))


class Names:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._files: dict[tuple[Path, str], str] = {}

    def of(self, node: pytest.Item | pytest.Collector) -> str:
        file, mark, rest = node.nodeid.partition("::")
        if (node.path, file) not in self._files:
            outside = self._config.rootpath not in (node.path, *node.path.parents)
            ambiguous = file in ("", ".") or len(self._config.args) > 1
            self._files[node.path, file] = _module_path(node.path) if outside and ambiguous else file
        return self._files[node.path, file] + mark + rest
