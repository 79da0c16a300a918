"""What the prefixes that leave a formula undecided say of its class.

A prefix is undecided if it can go on both to satisfy the formula and to violate it, that is, if the tableaux of the
formula and of its negation can both read it and still accept. These prefixes are the paths of one product graph.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from logic_vla.stl.lowering import Operator
from logic_vla.stl.tableau import Option, State, Tableau

_Node = TypeVar("_Node", bound=Hashable)
_Label = TypeVar("_Label")
_Graph = list[list[tuple[int, _Label]]]  # each node's edges, as their ends and labels. Node 0 is the start


class Undecided(NamedTuple):
    samples: float  # the fewest that always decide it; infinity if no number does
    while_satisfied: bool  # whether a run that satisfies it can stay undecided for ever
    while_violated: bool


def undecided(tableau: Tableau, formula: Operator, negation: Operator) -> Undecided:
    satisfying, violating = _automaton(tableau, formula), _automaton(tableau, negation)
    if not satisfying[0] or not violating[0]:
        return Undecided(0, False, False)

    def shared_edges(pair: tuple[int, int]) -> Iterable[tuple[tuple[int, int], tuple[int, int]]]:
        left, right = satisfying[pair[0]], violating[pair[1]]
        tableau.spend(20 + 2 * len(left) * len(right))
        return {
            ((left_end, right_end), (a.postponed, b.postponed))
            for left_end, a in left
            for right_end, b in right
            if tableau.samples.any_in(a.samples & b.samples)
        }

    product = _explored((0, 0), shared_edges)
    if math.isfinite(steps := _longest_path(product)):
        return Undecided(steps + 1, False, False)
    satisfied, violated = _accepting(product, lambda pair: pair[0]), _accepting(product, lambda pair: pair[1])
    return Undecided(math.inf, bool(satisfied), bool(violated))


def _automaton(tableau: Tableau, operator: Operator) -> _Graph[Option]:
    """Without the edges after which no run is accepted."""

    def edges(state: State) -> Iterable[tuple[State, Option]]:
        return ((option.later, option) for option in tableau.edges(state))

    graph = _explored(tableau.start(operator), edges)
    sources: list[list[int]] = [[] for _ in graph]
    for node, leaving in enumerate(graph):
        for end, _ in leaving:
            sources[end].append(node)
    live = newest = _accepting(graph, lambda option: option.postponed)
    while newest := {source for node in newest for source in sources[node]} - live:
        live |= newest
    return [[edge for edge in leaving if edge[0] in live] for leaving in graph]


def _explored(start: _Node, edges: Callable[[_Node], Iterable[tuple[_Node, _Label]]]) -> _Graph[_Label]:
    nodes, numbers = [start], {start: 0}

    def number(node: _Node) -> int:
        if node not in numbers:
            numbers[node] = len(nodes)
            nodes.append(node)
        return numbers[node]

    return [[(number(end), label) for end, label in edges(node)] for node in nodes]  # `nodes` grows meanwhile


def _accepting(graph: _Graph[_Label], postponed: Callable[[_Label], int]) -> set[int]:
    """The nodes on a cycle along which nothing stays postponed."""
    from scipy.sparse import coo_array, csgraph

    starts = [node for node, leaving in enumerate(graph) for _ in leaving]
    edges = [edge for leaving in graph for edge in leaving]
    matrix = coo_array(([True] * len(edges), (starts, [end for end, _ in edges])), shape=(len(graph), len(graph)))
    components = csgraph.connected_components(matrix, connection="strong")[1].tolist()
    always_postponed: dict[int, int] = {}
    for start, (end, label) in zip(starts, edges, strict=True):
        if (component := components[start]) == components[end]:
            always_postponed[component] = always_postponed.get(component, -1) & postponed(label)
    return {node for node, component in enumerate(components) if always_postponed.get(component) == 0}


def _longest_path(graph: _Graph[_Label]) -> float:
    ends = {node: {end for end, _ in leaving} for node, leaving in enumerate(graph)}
    lengths: dict[int, int] = {}
    try:
        for node in TopologicalSorter(ends).static_order():
            lengths[node] = max((lengths[end] + 1 for end in ends[node]), default=0)
    except CycleError:
        return math.inf
    return lengths[0]
