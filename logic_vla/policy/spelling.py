"""A formula in words, for the paper's comparison that puts it in the prompt and has no encoder."""

from logic_vla.stl.graph import GraphNode, NodeKind, SyntaxGraph

_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_SYMBOLS = {"-": "minus", ".": "point", ">": "above", "<": "below"} | dict(zip("0123456789", _DIGITS, strict=True))

# Besides the names of regions. nano's tokenizer drops punctuation, and reads digits as state bins.
FORMULA_WORDS = " ".join(
    [*_SYMBOLS.values(), *(kind.value for kind in NodeKind), "open close from to x y z yaw dist inside inf"]
)


def spelled(graph: SyntaxGraph, index: int = 0) -> str:
    node = graph[index]
    if node.signal is not None:
        region = [node.measure.name] if node.measure else []
        return " ".join([node.signal, *region, _SYMBOLS[node.kind.value], _number(node.threshold)])
    parts = [spelled(graph, child) for child, other in enumerate(graph) if other.parent == index]
    if len(parts) == 1:
        return parts[0] if node.window_s is None else f"{_operator(node)} {parts[0]}"
    joined = f" {_operator(node)} ".join(parts)
    return f"open {joined} close" if index else joined


def _operator(node: GraphNode) -> str:
    if node.window_s is None:
        return node.kind.value
    return f"{node.kind.value} from {_number(node.window_s[0])} to {_number(node.window_s[1])}"


def _number(value: float) -> str:
    return "inf" if value == float("inf") else " ".join(_SYMBOLS[sign] for sign in f"{value:.2f}".removesuffix(".00"))
