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
import operator
from types import CodeType, FunctionType, MethodType
from typing import Any, Iterator

from . import user_code

# A matrix product counts as a call, and a view also stands for a copy or a cast.
NAME, CALL, VIEW, OPERATOR, GRADIENT, CONSTANT, IN_PLACE = "n", "c", "v", "o", "g", "k", "i"
_VIEWS = {"array", "asarray", "as_tensor", "astype", "bfloat16", "clone", "conj", "conjugate", "contiguous", "copy",
          "cpu", "detach", "diag", "double", "flatten", "float", "float32", "float64", "from_numpy", "half", "item",
          "numpy", "ravel", "real", "reshape", "sort", "sorted", "squeeze", "t", "tensor", "to", "toarray", "tolist",
          "transpose", "type_as", "unsqueeze", "view", "view_as"}
_WATCHER = "__opflake__"
_AUGMENTED = {ast.Add: "iadd", ast.Sub: "isub", ast.Mult: "imul", ast.Div: "itruediv", ast.Pow: "ipow"}
_PASS_ITEMS_ON = ("zip", "enumerate", "product")

sums: set[str] = set()  # the sites that add or subtract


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

    def entering(self) -> dict[str, Any]:
        """Called between a call's arguments and the call, as its last keyword arguments."""
        return {}

    def each(self, iterable: Any) -> Any:
        """Returns what a loop or an unpacking takes its items from."""
        return iterable

    def augmented(self, name: str, left: Any, right: Any) -> Any:
        return getattr(operator, name)(left, right)

    def stored(self, target: Any) -> None:
        """The last value seen went into a part of `target`."""

    def asserted(self, path: str, line: int, column: int, held: bool) -> bool:
        """After a bare assertion, or while what it raised is being handled. Returns whether to carry on."""
        return False


def _ask(method: str, *arguments: Any) -> ast.Call:
    nodes = [value if isinstance(value, ast.expr) else ast.Constant(value) for value in arguments]
    return ast.Call(ast.Attribute(ast.Name(_WATCHER, ast.Load()), method, ast.Load()), nodes, [])


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "id", getattr(call.func, "attr", "")))


def is_guard(statement: ast.AST) -> bool:
    """Whether it is an assertion spelled out: `if wrong: pytest.fail()`, or `if wrong: raise AssertionError`."""
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    last = statement.body[-1]
    raised = last.exc if isinstance(last, ast.Raise) else last.value if isinstance(last, ast.Expr) else None
    name = called_name(raised) if isinstance(raised, ast.Call) else getattr(raised, "id", "")
    return name in ("fail", "AssertionError", "failureException")


def _is_rounded(node: ast.AST) -> bool:
    """Whether it is a constant such as 0.1, which carries a rounding as data does, unlike the 2.0 of a formula."""
    return isinstance(node, ast.Constant) and type(node.value) is float and node.value * 2**20 % 1 != 0


def _as_read(target: ast.expr) -> ast.expr | None:
    """An expression that reads `x` or `self.x`. None for any other target, which may not be evaluated twice."""
    if isinstance(target, ast.Name):
        return ast.copy_location(ast.Name(target.id, ast.Load()), target)
    owner = _as_read(target.value) if isinstance(target, ast.Attribute) else None
    return owner and ast.copy_location(ast.Attribute(owner, getattr(target, "attr"), ast.Load()), target)


def _with_store(statement: ast.stmt, target: ast.expr) -> list[ast.stmt]:
    """After an assignment to a part of an array, tells the watcher of the whole."""
    whole = target
    while isinstance(whole, ast.Subscript):
        whole = whole.value
    read = _as_read(whole) if whole is not target else None
    return [statement, ast.copy_location(ast.Expr(_ask("stored", read)), statement)] if read else [statement]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: str) -> None:
        self._path = path

    def _shown(self, node: ast.expr, kind: str, source: Any) -> ast.expr:
        site = f"{kind}{self._path}:{source.lineno}:{source.col_offset}:{source.end_lineno}:{source.end_col_offset}"
        if isinstance(source, (ast.BinOp, ast.AugAssign)) and isinstance(source.op, (ast.Add, ast.Sub)):
            sums.add(site)
        return ast.copy_location(_ask("see", site, _ask("open"), node), source)

    def _seen(self, node: ast.expr, kind: str) -> ast.expr:
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return node
        if isinstance(node, (ast.List, ast.Tuple)):  # a table of constants is one value
            node.elts = [item if isinstance(item, ast.Constant) else self.visit(item) for item in node.elts]
        else:
            self.generic_visit(node)
        return self._shown(node, kind, node)

    def _iterated(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Call) or called_name(node) not in _PASS_ITEMS_ON:
            return ast.copy_location(_ask("each", self.visit(node)), node)
        node.args = [self.visit(item) if isinstance(item, ast.Starred) else self._iterated(item) for item in node.args]
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        iterable, node.iter = self._iterated(node.iter), ast.Constant(None)
        self.generic_visit(node)
        node.iter = iterable
        return node

    visit_comprehension = visit_For

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self._seen(node, CONSTANT) if _is_rounded(node) else node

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
        name = called_name(node)
        in_place = name.endswith("_") or any(word.arg == "out" for word in node.keywords)
        self.generic_visit(node)
        node.func = ast.copy_location(_ask("callee", node.func), node.func)
        node.keywords.append(ast.keyword(None, _ask("entering")))
        return self._shown(node, VIEW if name in _VIEWS else IN_PLACE if in_place else CALL, node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        unpacks = len(node.targets) == 1 and isinstance(node.targets[0], (ast.Tuple, ast.List))
        node.value = self._iterated(node.value) if unpacks else self.visit(node.value)
        return _with_store(node, node.targets[0])

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        node.value, left = self.visit(node.value), _as_read(node.target)
        if not left or type(node.op) not in _AUGMENTED:
            return _with_store(node, node.target)
        result = _ask("augmented", _AUGMENTED[type(node.op)], self.visit(left), node.value)
        return ast.copy_location(ast.Assign([node.target], self._shown(result, OPERATOR, node)), node)

    def visit_If(self, node: ast.If) -> ast.AST:
        return self.visit_Assert(node) if is_guard(node) else self.generic_visit(node)

    def visit_Assert(self, node: ast.stmt) -> ast.stmt:
        place = self._path, node.lineno, node.col_offset
        self.generic_visit(node)
        stops = ast.If(ast.UnaryOp(ast.Not(), _ask("asserted", *place, False)), [ast.Raise()], [])
        handler = ast.ExceptHandler(ast.Name("BaseException", ast.Load()), None, [stops])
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
