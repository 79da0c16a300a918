"""Turns a formula's syntax graph into specification tokens."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from pydantic import BaseModel, PositiveInt
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import MessagePassing, global_max_pool

from logic_vla.data.poses import POSE_SIGNALS
from logic_vla.stl.graph import GraphNode, NodeKind, SyntaxGraph
from logic_vla.stl.regions import Ball

_FREQUENCIES = np.array([2.0, 4.0, 8.0])  # radians over half a signal's range
_NUMBER_FEATURES = 2 + 2 * len(_FREQUENCIES)
_SLOTS = 2 + 2 * len(POSE_SIGNALS)  # a window's two ends, then each signal's lower and upper thresholds
_REGION_SLOTS = 8  # the lower and upper thresholds on a signed distance, then a box's centre and half size
_DISTANCE_SCALE_M = 4.0


class EncoderSize(BaseModel, frozen=True, extra="forbid"):
    width: PositiveInt = 128
    tokens: PositiveInt = 4
    regions: bool = False  # whether it reads `dist` and `inside`


def graph_tensors(graph: SyntaxGraph, centre: Sequence[float], half_span: Sequence[float]) -> Data:
    """Node features and child-to-parent edges. `centre` and `half_span` scale the pose's signals, then time.

    Each number has a slot of its own, by what it bounds and from which side, so no two roles share a weight.
    """
    graph = [_as_distance(node) if node.signal == "inside" else node for node in graph]
    slots = np.zeros((len(graph), _SLOTS + _REGION_SLOTS, _NUMBER_FEATURES), np.float32)
    for index, node in enumerate(graph):
        if node.window_s is not None:
            # The robot rests after the demos' duration, so any later bound asks for the same motion.
            slots[index, :2] = _expand(np.clip((np.array(node.window_s) - centre[-1]) / half_span[-1], -1, 1))
        if node.measure is not None:
            slots[index, _SLOTS:] = _region_slots(node, np.array(centre[:3]), np.array(half_span[:3]))
        elif node.signal is not None:
            axis = POSE_SIGNALS.index(node.signal)
            scaled = np.clip([(node.threshold - centre[axis]) / half_span[axis]], -1.2, 1.2)
            slots[index, 2 + 2 * axis + (node.kind is NodeKind.BELOW)] = _expand(scaled)
    kinds = np.array([[node.kind is kind for kind in NodeKind] for node in graph], np.float32)
    edges = [(index, node.parent) for index, node in enumerate(graph) if node.parent is not None]
    return Data(
        x=torch.from_numpy(np.hstack([kinds, slots.reshape(len(graph), -1)])),
        edge_index=torch.tensor(edges).T,
        edge_type=torch.tensor([int(graph[child].holds_until) for child, _ in edges]),
        height=torch.tensor([node.height for node in graph]),
    )


def _as_distance(inside: GraphNode) -> GraphNode:
    """A depth is minus a signed distance."""
    kind = NodeKind.BELOW if inside.kind is NodeKind.ABOVE else NodeKind.ABOVE
    return replace(inside, kind=kind, signal="dist", threshold=-inside.threshold)


def _region_slots(node: GraphNode, centre: np.ndarray, half_span: np.ndarray) -> np.ndarray:
    """Every region becomes a box. A ball is its centre, with the radius added on."""
    assert node.measure is not None
    region, is_below, distance_m = node.measure.region, node.kind is NodeKind.BELOW, node.threshold
    corners = np.array([centre - half_span, centre + half_span])  # a flat region spans every height
    if isinstance(region, Ball):
        corners[:, : len(region.center)] = region.center
        distance_m += region.radius
    else:
        corners[:, : len(region.low)] = region.low, region.high
    scaled = np.clip((corners - centre) / half_span, -1.2, 1.2)
    slots = np.zeros((_REGION_SLOTS, _NUMBER_FEATURES))
    slots[int(is_below)] = _expand(np.clip([distance_m / _DISTANCE_SCALE_M - 1], -1.5, 2))
    slots[2:] = _expand(np.concatenate([scaled.mean(axis=0), (scaled[1] - scaled[0]) / 2]))
    return slots


def batch_graphs(graphs: Sequence[Data]) -> Data:
    return Batch.from_data_list(list(graphs))


def _expand(numbers: np.ndarray) -> np.ndarray:
    angles = numbers[:, None] * _FREQUENCIES
    return np.column_stack([np.ones_like(numbers), 2 * numbers, np.sin(angles), np.cos(angles)])


class SpecEncoder(nn.Module):
    """Passes messages from the leaves to the root, one level a round, so a formula of any depth is read whole."""

    def __init__(self, size: EncoderSize, token_width: int) -> None:
        super().__init__()
        self.width = size.width
        slots = _SLOTS + _REGION_SLOTS * size.regions
        self.embed = nn.Linear(len(NodeKind) + slots * _NUMBER_FEATURES, size.width)
        self.combine = _CombineChildren(size.width)
        self.summarise = nn.Sequential(nn.Linear(2 * size.width, size.width), nn.LayerNorm(size.width))
        self.project = nn.Sequential(
            nn.Linear(size.width, size.tokens * token_width), nn.Unflatten(-1, (size.tokens, token_width))
        )
        nn.init.normal_(self.embed.weight, std=0.3)  # only about ten of a node's features are not zero

    def forward(self, graphs: Data) -> Tensor:
        """(formulas, tokens, token width)"""
        return self.project(self.summary(graphs))

    def scale_tokens_to(self, root_mean_square: float) -> None:
        nn.init.normal_(self.project.get_parameter("0.weight"), std=root_mean_square / self.width**0.5)

    def summary(self, graphs: Data) -> Tensor:
        """(formulas, width): what pretraining shapes."""
        nodes = self.embed(graphs.x[:, : self.embed.in_features]).float()
        parent_height = graphs.height[graphs.edge_index[1]]
        for height in range(1, int(graphs.height.max()) + 1):
            level = parent_height == height
            children, parents = graphs.edge_index[:, level]
            parents, parent_rank = parents.unique(return_inverse=True)
            combined = self.combine(nodes[children], nodes[parents], parent_rank, graphs.edge_type[level])
            nodes = nodes.index_copy(0, parents, combined.float())
        roots = nodes[graphs.ptr[:-1]]
        return self.summarise(torch.cat([roots, global_max_pool(nodes, graphs.batch)], dim=1))


class _CombineChildren(MessagePassing):
    """One round. A message depends on the parent too, since `and` and `or` want opposite things of a child."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr=["max", "sum"])
        self.edge = nn.Embedding(2, width)
        self.send = nn.Sequential(nn.Linear(2 * width, width), nn.SiLU(), nn.Linear(width, width))
        self.receive = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
        self.norm = nn.LayerNorm(width)
        nn.init.normal_(self.edge.weight, std=0.3)
        # torch's default shrinks a signal at each layer, and a threshold would have faded before it reached the root.
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, children: Tensor, parents: Tensor, parent_rank: Tensor, edge_type: Tensor) -> Tensor:
        edges = torch.stack([torch.arange(len(children), device=children.device), parent_rank])
        received = self.propagate(edges, x=(children + self.edge(edge_type), parents))
        return self.norm(parents + self.receive(torch.cat([parents, received], dim=1)))

    def message(self, x_j: Tensor, x_i: Tensor) -> Tensor:
        return self.send(torch.cat([x_j, x_i], dim=1)).float()
