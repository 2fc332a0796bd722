"""Finds the two sides of a bare assert, such as `assert abs(a - b).max() < 1e-6`, from its source."""

from __future__ import annotations

import ast
import functools
import re
from dataclasses import dataclass
from types import CodeType, FrameType, TracebackType
from typing import Any, Callable, Optional, Tuple

from . import user_code
from .frameworks.base import Sides, Tolerance
from .instrument import called_name, is_guard, source_tree
from .tensors import finite_part

_Operands = Tuple[ast.expr, Optional[ast.expr], Optional[ast.expr]]  # as in BareAssert
_RELATIONS = {"assertEqual": ast.Eq, "assertListEqual": ast.Eq, "assertLess": ast.Lt, "assertLessEqual": ast.Lt,
              "assertGreater": ast.Gt, "assert_array_less": ast.Lt}
_LOOPS = (ast.GeneratorExp, ast.ListComp)
_MEASURES = re.compile("err|diff|dist|ulp|mse")  # in the name of a function of the two sides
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
    if isinstance(statement, ast.If) and is_guard(statement):
        return ast.UnaryOp(ast.Not(), statement.test)
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not call.args:
        return None
    name = called_name(call)
    if name in _RELATIONS and len(call.args) > 1:
        return ast.Compare(call.args[0], [_RELATIONS[name]()], [call.args[1]])
    if name == "assertFalse":
        return ast.UnaryOp(ast.Not(), call.args[0])
    return call.args[0] if name in ("assertTrue", "assert_") else None


def _assigned(name: ast.AST, earlier: list[ast.Assign]) -> tuple[ast.expr, list[ast.Assign]] | None:
    """The last expression that a variable was given, and the assignments before that."""
    for index in reversed(range(len(earlier)) if isinstance(name, ast.Name) else ()):
        if any(getattr(target, "id", "") == getattr(name, "id") for target in earlier[index].targets):
            return earlier[index].value, earlier[:index]
    return None


def _over(loop: ast.AST, expression: ast.expr) -> ast.expr:
    """Its value in each turn of a comprehension."""
    return ast.copy_location(ast.ListComp(expression, getattr(loop, "generators")), loop)


def _difference(figure: ast.expr, earlier: list[ast.Assign]) -> tuple[ast.expr, ast.expr] | None:
    """The sides of the outermost difference that a figure comes from, through the variables that hold it."""
    for node in ast.walk(figure):
        if isinstance(node, _LOOPS) and (sides := _difference(node.elt, [])):
            return _over(node, sides[0]), _over(node, sides[1])
        if isinstance(node, ast.Call) and len(node.args) == 2 and _MEASURES.search(called_name(node)):
            return node.args[0], node.args[1]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            for ratio, one in (node.left, node.right), (node.right, node.left):
                if isinstance(ratio, ast.BinOp) and isinstance(ratio.op, ast.Div) and getattr(one, "value", 0) == 1:
                    return ratio.left, ratio.right
            return node.left, node.right
    assigned = next(filter(None, (_assigned(node, earlier) for node in ast.walk(figure))), None)
    return assigned and _difference(*assigned)


def _first_operand(call: ast.Call) -> ast.expr | None:
    return call.args[0] if call.args else getattr(call.func, "value", None)


def _size_against_zero(figure: ast.expr) -> tuple[ast.expr, ast.expr] | None:
    sizes = [node for node in ast.walk(figure) if isinstance(node, ast.Call) and called_name(node) in ("abs", "norm")]
    operand = _first_operand(sizes[0]) if len(sizes) == 1 else None
    return (operand, ast.copy_location(ast.Constant(0), figure)) if operand else None


def _operands_of_relation(relation: ast.Compare, holds: bool, earlier: list[ast.Assign]) -> _Operands | None:
    left, operator, right = relation.left, relation.ops[0], relation.comparators[0]
    is_equality = isinstance(operator, ast.Eq if holds else ast.NotEq)
    is_above, is_below = isinstance(operator, (ast.Gt, ast.GtE)), isinstance(operator, (ast.Lt, ast.LtE))
    figure = right if (is_above if holds else is_below) else left
    is_bounded = is_above or is_below or (is_equality and getattr(right, "value", None) == 0)
    sides = (_difference(figure, earlier) or _size_against_zero(figure)) if is_bounded else None
    return (*sides, figure) if sides else (left, right, None) if is_equality else None


def _operands(condition: ast.expr, earlier: list[ast.Assign], holds: bool = True) -> _Operands | None:
    """None if there is more to the condition, since what failed may then be something else."""
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        return _operands(condition.operand, earlier, not holds)
    if isinstance(condition, ast.Compare) and len(condition.ops) == 1:
        return _operands_of_relation(condition, holds, earlier)
    if isinstance(condition, _LOOPS) and (found := _operands(condition.elt, [], holds)):
        actual, expected, figure = found
        return _over(condition, actual), expected and _over(condition, expected), figure and _over(condition, figure)
    if isinstance(condition, ast.Call):
        operand = _first_operand(condition)
        if operand and called_name(condition) in ("isfinite", "isnan", "isinf"):
            return operand, None, None
        is_summary = called_name(condition) in ("all", "any", "item", "bool", "alltrue")
        return _operands(operand, earlier, holds) if operand and is_summary else None
    assigned = _assigned(condition, earlier)
    return assigned and _operands(*assigned, holds)


def _statements_around(path: str, line: int) -> list[ast.stmt]:
    """All those of the innermost function at that line, in order."""
    functions = [function for function in functions_in(path) if _spans(function, line)][-1:]
    return sorted((node for one in functions for node in ast.walk(one) if isinstance(node, ast.stmt)), key=_start)


def is_guarded(path: str, line: int) -> bool:
    return any(is_guard(statement) and _spans(statement, line) for statement in _statements_around(path, line))


@functools.lru_cache(maxsize=None)
def at_line(path: str, line: int) -> list[BareAssert]:
    """A line may hold several statements."""
    nodes, found = _statements_around(path, line), []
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
