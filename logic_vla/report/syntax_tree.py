"""Pictures of a formula's syntax graph, down to its comparisons: for a terminal, and as a figure."""

import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING

from logic_vla.stl import formula as f
from logic_vla.stl.printing import is_range, operator_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_INCHES = 60

_Spelling = Callable[[f.Node], str]  # of a leaf


def tree_lines(node: f.Node, spell: _Spelling = str) -> list[str]:
    label, branches = _label_and_branches(node, spell)
    lines = [label]
    for index, branch in enumerate(branches, 1):
        first, *rest = tree_lines(branch, spell)
        joint, trunk = ("`-- ", "    ") if index == len(branches) else ("|-- ", "|   ")
        lines += [joint + first, *(trunk + line for line in rest)]
    return lines


def tree_figure(formula: f.Formula, spell: _Spelling = str) -> "Figure":
    """The root is on the left, and operands run from top to bottom."""
    from matplotlib.figure import Figure

    figure = Figure()
    axes, leaves = figure.add_axes((0, 0, 1, 1)), 0

    def draw(node: f.Node, depth: int) -> float:
        nonlocal leaves
        label, branches = _label_and_branches(node, spell)
        rows = [draw(branch, depth + 1) for branch in branches]
        leaves += not branches
        row = (rows[0] + rows[-1]) / 2 if rows else leaves
        for branch_row in rows:
            axes.plot([depth, depth + 1], [row, branch_row], color="#57606a", linewidth=1)
        box = {"boxstyle": "round,pad=0.4", "facecolor": "#ddf4ff" if rows else "#fff8c5", "edgecolor": "#57606a"}
        label = textwrap.fill(label, 30, max_lines=2)
        axes.text(depth, row, label, ha="center" if rows else "left", va="center", bbox=box, parse_math=False)
        return row

    draw(formula, 0)
    width = max(text.get_position()[0] for text in axes.texts) + 2.5
    axes.set(xlim=(-0.6, width - 0.6), ylim=(leaves + 0.7, 0.3))
    axes.set_axis_off()
    figure.set_size_inches(min(1.4 * width, _MAX_INCHES), min(0.6 * (leaves + 0.4), _MAX_INCHES))
    return figure


def _label_and_branches(node: f.Node, spell: _Spelling) -> tuple[str, tuple[f.Node, ...]]:
    if isinstance(node, f.Predicate | f.Truth) or is_range(node):
        return spell(node), ()
    return operator_text(node), node.children
