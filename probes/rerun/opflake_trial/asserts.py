"""Finds the two sides of a bare assert, such as `assert abs(a - b).max() < 1e-6`, from its source."""

from __future__ import annotations

import ast
import functools
import linecache
from dataclasses import dataclass
from types import FrameType, TracebackType
from typing import Any, Optional, Tuple

from . import user_code
from .tensors import Pair, Tolerance, finite_part

_Operands = Tuple[ast.expr, Optional[ast.expr], Optional[ast.expr]]  # as in BareAssert
_UNITTEST = {"assertEqual": ast.Eq, "assertListEqual": ast.Eq, "assertLess": ast.Lt, "assertLessEqual": ast.Lt}


@dataclass
class BareAssert:
    path: str
    line: int
    actual: ast.expr
    expected: ast.expr | None  # None if `actual` only has to be finite
    figure: ast.expr | None  # what is held against a bound; None if the sides must be equal
    ends_function: bool

    def values(self, frame: FrameType) -> tuple[Any, Any]:
        actual = _value(self.actual, frame)
        return actual, _value(self.expected, frame) if self.expected else finite_part(actual)

    def pair(self, frame: FrameType) -> Pair:
        # The figure that is bounded could be any measure, so every element that differs is suspect.
        return Pair(*self.values(frame), Tolerance())

    def accounts_for_figure(self, pair: Pair, frame: FrameType) -> bool:
        """The figure may have taken in other differences too, as a running maximum does."""
        return self.figure is None or pair.has_measure(_value(self.figure, frame))


def _value(expression: ast.expr, frame: FrameType) -> Any:
    return eval(compile(ast.Expression(expression), "<assert>", "eval"), {**frame.f_globals, **frame.f_locals})


@functools.lru_cache(maxsize=None)
def _functions_in(path: str) -> list[ast.FunctionDef]:
    tree = ast.parse("".join(linecache.getlines(path)))
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def _spans(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _condition(statement: ast.AST) -> ast.expr | None:
    if isinstance(statement, ast.Assert):
        return statement.test
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or not call.args:
        return None
    if call.func.attr in _UNITTEST and len(call.args) > 1:
        return ast.Compare(call.args[0], [_UNITTEST[call.func.attr]()], [call.args[1]])
    if call.func.attr == "assertFalse":
        return ast.UnaryOp(ast.Not(), call.args[0])
    return call.args[0] if call.func.attr == "assertTrue" else None


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", getattr(call.func, "attr", "")))


def _checked_as_finite(condition: ast.expr) -> ast.expr | None:
    """The x of `isfinite(x).all()`, `not x.isnan().any()` and their kind."""
    if isinstance(condition, ast.UnaryOp):
        return _checked_as_finite(condition.operand)
    if not isinstance(condition, ast.Call):
        return None
    operand = condition.args[0] if condition.args else getattr(condition.func, "value", None)
    if _called(condition) in ("isfinite", "isnan", "isinf"):
        return operand
    return _checked_as_finite(operand) if operand and _called(condition) in ("all", "any", "item") else None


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
        if any(word in _called(figure) for word in ("err", "diff", "dist", "ulp")):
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


def at_line(path: str, line: int) -> BareAssert | None:
    functions = [function for function in _functions_in(path) if _spans(function, line)]
    nodes = [node for node in ast.walk(functions[-1]) if isinstance(node, ast.stmt)] if functions else []
    earlier = sorted((node for node in nodes if isinstance(node, ast.Assign) and node.lineno < line),
                     key=lambda node: node.lineno)
    for statement in nodes:
        condition = _condition(statement) if _spans(statement, line) else None
        operands = _operands(condition, earlier) if condition else None
        if operands:
            return BareAssert(path, statement.lineno, *operands, statement is functions[-1].body[-1])
    return None


def raising_frame(traceback: TracebackType | None) -> tuple[FrameType, int] | None:
    """The last of the user's frames that an exception passed through, and its line."""
    found = None
    while traceback:
        if user_code.is_users(traceback.tb_frame.f_code.co_filename):
            found = traceback.tb_frame, traceback.tb_lineno
        traceback = traceback.tb_next
    return found
