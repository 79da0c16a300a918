"""Asks a running stack's nodes how they were launched."""

import json
from typing import Any, TypeVar

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from logic_vla.data.regions import as_shapes
from logic_vla.errors import InputError
from logic_vla.nodes.config import Topics
from logic_vla.nodes.launched import Launch
from logic_vla.nodes.run_options import RegionSources, RunOptions, World
from logic_vla.nodes.visitor import Visitor
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.selection import Selection
from logic_vla.runtime.settings import Settings
from logic_vla.runtime.tracker import Gains, Limits
from logic_vla.serving.stock import StockPolicy

S = TypeVar("S", bound=Settings)

_PATIENCE_S = 20.0


class LaunchReader:
    def __init__(self, node: Visitor) -> None:
        self._node = node
        self._clients = {
            name: node.create_client(GetParameters, f"{name}/get_parameters")
            for name in ("prompt", "policy", "tracker", "simulator")
        }

    def settings(self, owner: str, group: str, kind: type[S]) -> S:
        """A node that is still starting has yet to declare them, and answers with none."""
        request = GetParameters.Request(names=[f"{group}.{name}" for name in kind.model_fields])
        reply = self._node.call(self._clients[owner], request, _PATIENCE_S)
        if reply is None or len(reply.values) != len(request.names):
            raise InputError(f"The {owner} node did not give its {group} settings. Is it running, from this release?")
        values = zip(kind.model_fields, map(parameter_value_to_python, reply.values), strict=True)
        return kind.model_validate({name: value for name, value in values if value is not None})

    def launch(self, card: PolicyCard, sim: bool) -> Launch:
        options, topics = self.settings("prompt", "run", RunOptions), self.settings("prompt", "topics", Topics)
        if options.sim != sim:
            raise InputError(f"The stack in {self._node.get_namespace()} has sim:={str(options.sim).lower()}.")
        regions = self.settings("prompt", "regions", RegionSources).read()
        groups: list[tuple[str, str, type[Settings]]] = [
            ("policy", "selection", Selection),
            ("tracker", "limits", Limits),
            ("tracker", "gains", Gains),
        ]
        setup: dict[str, Any] = {"sim": sim, "origin": options.origin, "pose": topics.pose, "scan": topics.scan}
        setup |= {"policy": card.model_dump(exclude_defaults=True), "regions": as_shapes(regions)}
        setup |= {group[1]: self.settings(*group).model_dump(exclude_defaults=True) for group in groups}
        if sim:
            setup["world"] = self.settings("simulator", "world", World).model_dump(include={"scene", "layout"})
        conditioned = not self.settings("prompt", "openpi", StockPolicy).instructions
        return Launch(sim, card, regions, conditioned, json.loads(json.dumps(setup, default=float)))
