"""An R-GCN over LTL syntax trees, as in LTL2Action: eight rounds with shared weights, read at the root."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from logic_vla.ltl import formula as f

WIDTH, ROUNDS = 32, 8

_OPERATORS = ("true", "false", "not", "and", "or", "next", "eventually", "until")
_ARG, _ARG1, _ARG2 = range(3)  # the kinds of edge, beside each node's own


class FormulaEncoder(nn.Module):
    """Messages only climb from child to parent, so a subformula is one node however many formulas share it."""

    def __init__(self, symbols: Sequence[str]) -> None:
        super().__init__()
        labels = [*_OPERATORS, *(f.Literal(name, True) for name in symbols)]
        self._kinds = {label: kind for kind, label in enumerate(labels)}
        self.embed = nn.Embedding(len(self._kinds), WIDTH)
        self.own = nn.Linear(2 * WIDTH, WIDTH)
        self.send = nn.Linear(2 * WIDTH, 3 * WIDTH, bias=False)
        self.read = nn.Linear(WIDTH, WIDTH)

    def forward(self, formulas: Sequence[f.Formula]) -> Tensor:
        """(formulas, WIDTH). They must be co-safe."""
        kinds, edges, roots = self.graph(formulas)
        children, parents, relations = edges.T
        sources, nodes = 3 * children + relations, (first := self.embed(kinds))
        for _ in range(ROUNDS):
            joined = torch.cat([nodes, first], dim=1)
            messages = self.send(joined).view(-1, WIDTH).index_select(0, sources)
            nodes = self.own(joined).index_add(0, parents, messages).tanh()
        return self.read(nodes[roots])

    def graph(self, formulas: Sequence[f.Formula]) -> tuple[Tensor, Tensor, Tensor]:
        """Each node's kind; the edges, as (child, parent, relation); and each formula's node."""
        nodes = list(dict.fromkeys(formulas))
        numbers, kinds, edges = {node: number for number, node in enumerate(nodes)}, [], list[int]()
        for parent, node in enumerate(nodes):
            label, children = _label_and_children(node)
            kinds.append(self._kinds[label])
            for place, child in enumerate(children):
                if (number := numbers.setdefault(child, len(nodes))) == len(nodes):
                    nodes.append(child)
                edges += number, parent, (_ARG1, _ARG2)[place] if label == "until" else _ARG
        roots = [numbers[formula] for formula in formulas]
        return torch.tensor(kinds), torch.from_numpy(np.array(edges, np.int64).reshape(-1, 3)), torch.tensor(roots)


def _label_and_children(node: f.Formula) -> tuple[str | f.Formula, tuple[f.Formula, ...]]:
    if isinstance(node, f.Literal):
        return (node, ()) if node.holds else ("not", (f.Literal(node.name, True),))
    if isinstance(node, f.Until) and node.left is f.TRUE:
        return "eventually", (node.right,)
    return str(node) if isinstance(node, f.Truth) else type(node).__name__.lower(), node.children
