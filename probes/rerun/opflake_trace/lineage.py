"""Which op made each tensor, and from that the ops which together stand for one formula."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field

from .calls import STEP, OpCall, Op, Tensor, storage_of
from .places import Place

_MOST_OPS_IN_A_FORMULA = 48
_MOST_OPS_BETWEEN = 4  # a difference and the root of it: a clamp, an epsilon, a scale
_KEEPS_SMALL = ("add", "mul", "div", "neg", "abs", "relu", "clamp", "clamp_min", "clone")
_SCALES_DATA = ("add", "sub", "mul", "div", "_to_copy", "clone")


@dataclass
class Node:
    index: int  # negative for a tensor that was made before the trace
    op: Op | None = None
    place: Place = Place()
    parents: list[Node] = field(default_factory=list)
    is_data: bool = True  # drawn or given, and at most scaled and shifted since


class Lineage:
    def __init__(self) -> None:
        self._writers: dict[int, Node] = {}  # by storage, so that views need no entry

    def writer(self, tensor: Tensor) -> Node:
        storage = storage_of(tensor)
        return self._writers.get(storage) or self._writers.setdefault(storage, Node(-1 - len(self._writers)))

    def add(self, call: OpCall, place: Place) -> Node:
        parents = [] if call.makes_data else [self.writer(tensor) for tensor in call.operands if tensor.dtype in STEP]
        is_data = not parents or (call.op.base in _SCALES_DATA and all(parent.is_data for parent in parents))
        node = Node(call.index, call.op, place, parents, is_data)
        for output in call.outputs:
            self._writers[storage_of(output)] = node
        return node


def _since_parting(left: Node, right: Node) -> set[int] | None:
    """The ops that lead to one of the two but not to both, if they come from the same tensors."""
    both = 3
    sides = {left.index: 1}
    sides[right.index] = sides.get(right.index, 0) | 2
    waiting = sorted({-node.index: node for node in (left, right)}.items())
    found: set[int] = set()
    while any(sides[node.index] != both and node.parents for _, node in waiting):
        node = heapq.heappop(waiting)[1]
        if sides[node.index] != both and node.parents:
            found.add(node.index)
        if len(sides) > 4 * _MOST_OPS_IN_A_FORMULA:
            return None
        for parent in node.parents:
            if parent.index not in sides:
                heapq.heappush(waiting, (-parent.index, parent))
            sides[parent.index] = sides.get(parent.index, 0) | sides[node.index]
    return found if both in sides.values() else None


def formula_of(node: Node) -> set[int]:
    """The ops whose roundings `node` may lay bare. What goes into them is the problem's data.

    In E[x * x] - E[x] * E[x] that is x, however x was made, and so it is in x - E[x]. Operands with no common source,
    as in exp(x) - 1, are followed back to the test's data. That may have been scaled and shifted, but the 1 + x of
    log(1 + x) stands beside the op.
    """
    parted = _since_parting(node.parents[0], node.parents[-1]) if len(node.parents) > 1 else None
    if parted is not None:
        source = node.parents[0]
        if source is node.parents[-1] and source.op and source.op.base == "cumsum":  # a window's sum from two prefixes
            parted.add(source.index)
        return parted | {node.index}
    found, waiting = {node.index}, list(node.parents)
    in_test = bool(node.place.function and node.place.function.co_name.startswith("test"))  # which makes its own data
    while waiting and len(found) < _MOST_OPS_IN_A_FORMULA:
        earlier = waiting.pop(0)
        is_beside = earlier.place == node.place or (earlier.place.function is node.place.function and not in_test)
        if earlier.index not in found and earlier.parents and (is_beside or not earlier.is_data):
            found.add(earlier.index)
            waiting += earlier.parents
    return found


def chain_to(node: Node) -> list[Node]:
    """The ops through which a small value may have come straight to `node`, earliest first and itself last."""
    chain = [node]
    while len(chain) < _MOST_OPS_BETWEEN and len(chain[0].parents) == 1:
        if not chain[0].op or chain[0].op.base not in _KEEPS_SMALL:
            break
        chain.insert(0, chain[0].parents[0])
    return chain
