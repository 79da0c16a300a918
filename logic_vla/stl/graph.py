"""The syntax graph that the policy is conditioned on: the canonical formula as a flat list of nodes."""

from dataclasses import dataclass, replace
from enum import Enum

from logic_vla.stl import formula as stl
from logic_vla.stl.canonical import NoCanonicalForm, canonical


class NodeKind(Enum):
    """Checkpoints store these values, and their encoders rely on this order."""

    AND = "and"
    OR = "or"
    ALWAYS = "always"
    EVENTUALLY = "eventually"
    UNTIL = "until"
    ABOVE = ">"
    BELOW = "<"


@dataclass(frozen=True)
class GraphNode:
    kind: NodeKind
    parent: int | None  # an index into the graph; edges run from child to parent
    holds_until: bool  # whether it is the left side of an until
    height: int = 0  # edges down to its farthest leaf
    window_s: tuple[float, float] | None = None
    signal: str | None = None  # or "dist" or "inside"
    threshold: float = 0.0
    measure: stl.RegionMeasure | None = None


SyntaxGraph = list[GraphNode]


def syntax_graph(formula: stl.Formula) -> SyntaxGraph:
    """The root comes first and is always an `and`, so a clause looks the same alone as among others.

    Raises NoCanonicalForm for a formula that has none.
    """
    graph: SyntaxGraph = []

    def add(part: stl.Formula, parent: int | None, holds_until: bool) -> int:
        index = len(graph)
        window_s: tuple[float, float] | None
        match part:
            case stl.Predicate(stl.Signal(name), comparison, stl.Constant(value)):
                graph.append(GraphNode(NodeKind(comparison[0]), parent, holds_until, signal=name, threshold=value))
                return 0
            case stl.Predicate(stl.RegionMeasure(name) as measure, comparison, stl.Constant(value)):
                kind = NodeKind(comparison[0])
                graph.append(GraphNode(kind, parent, holds_until, signal=name, threshold=value, measure=measure))
                return 0
            case stl.Always() | stl.Eventually() | stl.Until():
                window_s = part.start_s, part.end_s
            case stl.And() | stl.Or():
                window_s = None
            case _:
                raise NoCanonicalForm(f"a requirement that is always {part}", formula)
        graph.append(GraphNode(NodeKind[type(part).__name__.upper()], parent, holds_until, window_s=window_s))
        is_until = isinstance(part, stl.Until)
        height = 1 + max(add(child, index, is_until and place == 0) for place, child in enumerate(part.children))
        graph[index] = replace(graph[index], height=height)
        return height

    add(stl.And(stl.clauses(canonical(formula))), None, False)
    return graph
