"""Rewrites the user's functions so that a watcher sees the value of each expression. Use it only in a fork.

A site names an expression. It is its kind's letter, then "path:line:column:end line:end column".
"""

from __future__ import annotations

import __future__
import ast
import builtins
import copy
import functools
import linecache
from types import CodeType, FunctionType, MethodType
from typing import Any, Iterator

from . import user_code

# A matrix product counts as a call, and a view also stands for a copy or a cast.
NAME, CALL, VIEW, OPERATOR, GRADIENT = "n", "c", "v", "o", "g"
_VIEWS = {"array", "asarray", "as_tensor", "astype", "bfloat16", "clone", "conj", "conjugate", "contiguous", "copy",
          "cpu", "detach", "diag", "double", "flatten", "float", "float32", "float64", "from_numpy", "half", "item",
          "numpy", "ravel", "real", "reshape", "sort", "sorted", "squeeze", "t", "tensor", "to", "toarray", "tolist",
          "transpose", "type_as", "unsqueeze", "view", "view_as"}
_WATCHER = "__opflake__"


class Watcher:
    def open(self) -> int:
        """Called before an expression's operands. What it returns is given to see()."""
        return 0

    def see(self, site: str, opened: int, value: Any) -> Any:
        """Returns the value that the code goes on with."""
        return value

    def callee(self, function: Any) -> Any:
        instrument(function)
        return function

    def stored(self, target: Any) -> None:
        """The last value seen went into a part of `target`, or was combined with it."""

    def asserted(self, path: str, line: int, column: int, held: bool) -> bool:
        """After a bare assertion. Returns whether to carry on if it failed."""
        return False


def _ask(method: str, *arguments: Any) -> ast.Call:
    nodes = [value if isinstance(value, ast.expr) else ast.Constant(value) for value in arguments]
    return ast.Call(ast.Attribute(ast.Name(_WATCHER, ast.Load()), method, ast.Load()), nodes, [])


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "id", getattr(call.func, "attr", "")))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: str) -> None:
        self._path = path

    def _seen(self, node: ast.expr, kind: str) -> ast.expr:
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return node
        site = f"{kind}{self._path}:{node.lineno}:{node.col_offset}:{node.end_lineno}:{node.end_col_offset}"
        if not isinstance(node, ast.Call):
            self.generic_visit(node)
        return ast.copy_location(_ask("see", site, _ask("open"), node), node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._seen(node, NAME)

    def visit_Attribute(self, node: ast.expr) -> ast.expr:
        return self._seen(node, GRADIENT if getattr(node, "attr", "") == "grad" else VIEW)

    visit_Subscript = visit_List = visit_ListComp = visit_Attribute

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        return node if any(isinstance(item, ast.Slice) for item in node.elts) else self._seen(node, VIEW)

    def visit_BinOp(self, node: ast.BinOp | ast.UnaryOp) -> ast.expr:
        return self._seen(node, CALL if isinstance(node.op, ast.MatMult) else OPERATOR)

    visit_UnaryOp = visit_BinOp

    def visit_Call(self, node: ast.Call) -> ast.expr:
        kind = VIEW if called_name(node) in _VIEWS else CALL
        self.generic_visit(node)
        node.func = ast.copy_location(_ask("callee", node.func), node.func)
        return self._seen(node, kind)

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> Any:
        whole = target = node.target if isinstance(node, ast.AugAssign) else node.targets[0]
        while isinstance(target, ast.Subscript):
            target = target.value
        node.value = self.visit(node.value)
        if not isinstance(target, ast.Name) or (target is whole and isinstance(node, ast.Assign)):
            return node
        return [node, ast.copy_location(ast.Expr(_ask("stored", ast.Name(target.id, ast.Load()))), node)]

    visit_AugAssign = visit_Assign

    def visit_Assert(self, node: ast.stmt) -> ast.stmt:
        place = self._path, node.lineno, node.col_offset
        self.generic_visit(node)
        stops = ast.If(ast.UnaryOp(ast.Not(), _ask("asserted", *place, False)), [ast.Raise()], [])
        handler = ast.ExceptHandler(ast.Name("AssertionError", ast.Load()), None, [stops])
        return ast.copy_location(ast.Try([node], [handler], [ast.Expr(_ask("asserted", *place, True))], []), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        asserts = isinstance(node.value, ast.Call) and called_name(node.value).startswith("assert")
        return self.visit_Assert(node) if asserts else self.generic_visit(node)

    def visit_match_case(self, node: Any) -> Any:
        node.body = self.generic_visit(ast.Module(node.body, [])).body  # type: ignore[attr-defined]
        return node


@functools.lru_cache(maxsize=None)
def source_tree(path: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(path)))


def _first_line(node: Any) -> int:
    return int(min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))]))


def _pruned(body: list[ast.stmt], line: int) -> list[ast.stmt]:
    """A copy of the outermost function at that line, inside its classes but without their other members."""
    for node in body:
        if _first_line(node) <= line <= (node.end_lineno or 0):
            if not isinstance(node, ast.ClassDef):
                return [copy.deepcopy(node)]
            shell = copy.copy(node)
            shell.body, shell.bases, shell.keywords, shell.decorator_list = _pruned(node.body, line), [], [], []
            return [shell] if shell.body else []
    return []


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


@functools.lru_cache(maxsize=None)
def rewritten(path: str, name: str, line: int, flags: int) -> CodeType | None:
    """None if the function's source is gone. What is compiled before forking need not be compiled in each fork."""
    try:
        tree = _Rewriter(path).visit(ast.Module(_pruned(source_tree(path).body, line), []))
        module = compile(ast.fix_missing_locations(tree), path, "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    found = [code for code in _codes_in(module) if (code.co_name, code.co_firstlineno) == (name, line)]
    return found[0] if len(found) == 1 else None


def place_of(code: CodeType) -> tuple[str, str, int, int]:
    return code.co_filename, code.co_name, code.co_firstlineno, code.co_flags & __future__.annotations.compiler_flag


def rewritten_expression(path: str, expression: ast.expr) -> CodeType:
    tree = _Rewriter(path).visit(ast.Expression(copy.deepcopy(expression)))
    code: CodeType = compile(ast.fix_missing_locations(tree), path, "eval")
    return code


_tried: dict[int, object] = {}
places: list[tuple[str, str, int, int]] = []  # of the functions that this process has rewritten


def instrument(function: object) -> None:
    """Also the functions that it wraps, as a decorator does."""
    if isinstance(function, (MethodType, functools.partial)):
        return instrument(function.__func__ if isinstance(function, MethodType) else function.func)
    if type(function) is not FunctionType or id(function) in _tried:
        return
    _tried[id(function)] = function
    old = function.__code__
    if user_code.is_users(old.co_filename) and _WATCHER not in old.co_names:
        new = rewritten(*place_of(old))
        if new and new.co_freevars == old.co_freevars:
            function.__code__ = new
            places.append(place_of(old))
    instrument(getattr(function, "__wrapped__", None))
    for cell in function.__closure__ or ():
        try:
            instrument(cell.cell_contents)
        except ValueError:
            pass  # not filled yet


def watch(watcher: Watcher) -> None:
    setattr(builtins, _WATCHER, watcher)
