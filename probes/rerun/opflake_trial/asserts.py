"""Finds the two sides of a bare assert, such as `assert abs(a - b).max() < 1e-6`, from its source."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass
from types import CodeType, FrameType, TracebackType
from typing import Any, Callable, Optional, Tuple

from . import user_code
from .frameworks.base import Sides, Tolerance
from .instrument import called_name, source_tree
from .tensors import finite_part

_Operands = Tuple[ast.expr, Optional[ast.expr], Optional[ast.expr]]  # as in BareAssert
_RELATIONS = {"assertEqual": ast.Eq, "assertListEqual": ast.Eq, "assertLess": ast.Lt, "assertLessEqual": ast.Lt,
              "assertGreater": ast.Gt, "assert_array_less": ast.Lt}
Compiler = Callable[[str, ast.expr], CodeType]


def _compiled(path: str, expression: ast.expr) -> CodeType:
    code: CodeType = compile(ast.fix_missing_locations(ast.Expression(expression)), path, "eval")
    return code


@dataclass
class BareAssert:
    path: str
    statement: ast.stmt
    condition: ast.expr
    actual: ast.expr
    expected: ast.expr | None  # None if `actual` only has to be finite
    figure: ast.expr | None  # what is held against a bound; None if the sides must be equal

    def value(self, expression: ast.expr, frame: FrameType, compiler: Compiler = _compiled) -> Any:
        return eval(compiler(self.path, expression), {**frame.f_globals, **frame.f_locals})

    def sides(self, frame: FrameType, compiler: Compiler = _compiled) -> Sides:
        actual = self.value(self.actual, frame, compiler)
        expected = self.value(self.expected, frame, compiler) if self.expected else finite_part(actual)
        # The figure that is bounded could be any measure, so every element that differs is suspect.
        return Sides(actual, expected, Tolerance())


@functools.lru_cache(maxsize=None)
def functions_in(path: str) -> list[ast.FunctionDef]:
    return [node for node in ast.walk(source_tree(path)) if isinstance(node, ast.FunctionDef)]


def _spans(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _start(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _condition(statement: ast.AST) -> ast.expr | None:
    if isinstance(statement, ast.Assert):
        return statement.test
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not call.args:
        return None
    name = called_name(call)
    if name in _RELATIONS and len(call.args) > 1:
        return ast.Compare(call.args[0], [_RELATIONS[name]()], [call.args[1]])
    if name == "assertFalse":
        return ast.UnaryOp(ast.Not(), call.args[0])
    return call.args[0] if name in ("assertTrue", "assert_") else None


def _checked_as_finite(condition: ast.expr) -> ast.expr | None:
    """The x of `isfinite(x).all()`, `not x.isnan().any()` and their kind."""
    if isinstance(condition, ast.UnaryOp):
        return _checked_as_finite(condition.operand)
    if not isinstance(condition, ast.Call):
        return None
    operand = condition.args[0] if condition.args else getattr(condition.func, "value", None)
    if called_name(condition) in ("isfinite", "isnan", "isinf"):
        return operand
    return _checked_as_finite(operand) if operand and called_name(condition) in ("all", "any", "item") else None


def _difference(figure: ast.expr, earlier: list[ast.Assign]) -> tuple[ast.expr, ast.expr] | None:
    """The operands of the subtraction that a figure comes from, through the variables that hold it."""
    for node in ast.walk(figure):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            return node.left, node.right
    for name in (node.id for node in ast.walk(figure) if isinstance(node, ast.Name)):
        for index in reversed(range(len(earlier))):
            if any(getattr(target, "id", "") == name for target in earlier[index].targets):
                return _difference(earlier[index].value, earlier[:index])
    if isinstance(figure, ast.Call) and len(figure.args) == 2:
        if any(word in called_name(figure) for word in ("err", "diff", "dist", "ulp")):
            return figure.args[0], figure.args[1]
    return None


def _operands(condition: ast.expr, earlier: list[ast.Assign]) -> _Operands | None:
    finite = _checked_as_finite(condition)
    if finite:
        return finite, None, None
    compared = [node for node in ast.walk(condition) if isinstance(node, ast.Compare)]
    # With more to the condition, what failed may be something else.
    if len(compared) != 1 or len(compared[0].ops) != 1 or isinstance(condition, (ast.BoolOp, ast.UnaryOp)):
        return None
    left, operator, right = compared[0].left, compared[0].ops[0], compared[0].comparators[0]
    is_zero = isinstance(operator, ast.Eq) and isinstance(right, ast.Constant) and right.value == 0
    figure = right if isinstance(operator, (ast.Gt, ast.GtE)) else left
    is_bounded = is_zero or isinstance(operator, (ast.Lt, ast.LtE, ast.Gt, ast.GtE))
    sides = _difference(figure, earlier) if is_bounded else None
    if sides:
        return (*sides, figure)
    return (left, right, None) if isinstance(operator, ast.Eq) else None


@functools.lru_cache(maxsize=None)
def at_line(path: str, line: int) -> list[BareAssert]:
    """A line may hold several statements."""
    functions = [function for function in functions_in(path) if _spans(function, line)]
    nodes = sorted((node for node in ast.walk(functions[-1]) if isinstance(node, ast.stmt)),
                   key=_start) if functions else []
    found = []
    for index, statement in enumerate(nodes):
        condition = _condition(statement) if _spans(statement, line) else None
        earlier = [node for node in nodes[:index] if isinstance(node, ast.Assign)] if condition else []
        operands = _operands(condition, earlier) if condition else None
        if condition and operands:
            found.append(BareAssert(path, statement, condition, *operands))
    return found


def at_column(path: str, line: int, column: int) -> BareAssert | None:
    return next((bare for bare in at_line(path, line) if _start(bare.statement) == (line, column)), None)


def failed_at(frame: FrameType, line: int) -> BareAssert | None:
    found = at_line(frame.f_code.co_filename, line)
    if len(found) > 1:
        found = [next(bare for bare in found if not bare.value(bare.condition, frame))]
    return found[0] if found else None


def raising_frame(traceback: TracebackType | None) -> tuple[FrameType, int] | None:
    """The last of the user's frames that an exception passed through, and its line."""
    found = None
    while traceback:
        if user_code.is_users(traceback.tb_frame.f_code.co_filename):
            found = traceback.tb_frame, traceback.tb_lineno
        traceback = traceback.tb_next
    return found
