"""Whether a policy answers in time, and fits the robot and the task. Needs no ROS."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from logic_vla import stl
from logic_vla.data.poses import POSE_SIGNALS, Floats
from logic_vla.errors import InputError, validation_summary
from logic_vla.extras import install_command
from logic_vla.nodes.config import RobotConfig
from logic_vla.report.findings import Finding, Grade
from logic_vla.runtime.admission import admit, named_regions
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Observation
from logic_vla.serving.client import RemotePolicy, ServerError
from logic_vla.serving.wire import API_KEY_VARIABLE

_SUBJECT = "policy"
_TIMED_REQUESTS = 3
_TIMING_S = 1.0  # after which no further request is timed


class _Manifest(BaseModel):
    """The part of a checkpoint's that can be checked without torch."""

    card: PolicyCard
    sha256: dict[str, str]


@dataclass(frozen=True)
class PolicyCheck:
    config: RobotConfig
    sim: bool = False
    allow_sim_checkpoint: bool = False
    pose: Floats | None = None  # where the robot is, if that is known
    task: str | None = None
    spec: str | None = None
    regions: stl.Regions | None = None

    def of_checkpoint(self, folder: Path) -> Iterator[Finding]:
        remedy = "Give --checkpoint the whole folder that training wrote, with policy.json in it."
        try:
            manifest = _Manifest.model_validate_json((folder / "policy.json").read_bytes())
        except (OSError, ValidationError) as error:
            why = error.strerror if isinstance(error, OSError) else validation_summary(error)
            yield Finding("fail", _SUBJECT, "checkpoint", f"Cannot read {folder / 'policy.json'}: {why}.", remedy)
            return
        if missing := [name for name in manifest.sha256 if not (folder / name).is_file()]:
            yield Finding("fail", _SUBJECT, "checkpoint", f"{folder} lacks {', '.join(missing)}.", remedy)
        elif not find_spec("torch") or not find_spec("transformers"):
            remedy = f"Run: {install_command('policy')}. Or use a server on another machine."
            yield Finding("fail", _SUBJECT, "checkpoint", "This Python lacks the libraries to serve it.", remedy)
        else:
            yield Finding("ok", _SUBJECT, "checkpoint", str(folder))
        yield from self._fit(manifest.card)
        remedy = "To time it, run `logic-vla serve --checkpoint DIR`, and give --server ws://127.0.0.1:8000 here."
        yield Finding("skip", _SUBJECT, "latency", "There is no server to ask.", remedy)

    def of_server(self, url: str) -> Iterator[Finding]:
        stock = self.config.openpi if self.config.openpi.instructions else None
        key, timeout_s = os.environ.get(API_KEY_VARIABLE), self.config.timeouts.reply_s
        with closing(RemotePolicy(url, api_key=key, timeout_s=timeout_s, stock=stock)) as policy:
            try:
                card = policy.card
                yield Finding("ok", _SUBJECT, "server", url)
                yield from self._fit(card)
                yield self._latency(policy, card)
            except (ServerError, InputError) as error:
                remedy = (
                    f"Run `logic-vla serve` there. Off loopback it needs --host, and {API_KEY_VARIABLE} at both ends."
                )
                yield Finding("fail", _SUBJECT, "server", str(error), remedy)

    def _latency(self, policy: RemotePolicy, card: PolicyCard) -> Finding:
        has_scan, has_lookahead = bool(self.config.topics.scan), not self.config.openpi.instructions
        candidates = self.config.selection.for_robot(has_scan=has_scan, has_lookahead=has_lookahead).candidates
        image = np.zeros((card.image_size, card.image_size, 3), np.uint8)
        observation = Observation(image, np.zeros(4), 0.0, card.instructions[0])
        policy.propose(observation, candidates)  # may find the server cold
        times_s: list[float] = []
        while len(times_s) < _TIMED_REQUESTS and sum(times_s) < _TIMING_S:
            began_s = time.monotonic()
            policy.propose(observation, candidates)
            times_s.append(time.monotonic() - began_s)
        return latency_finding(statistics.median(times_s), candidates, card)

    def _fit(self, card: PolicyCard) -> Iterator[Finding]:
        yield Finding("ok", _SUBJECT, "trained on", f"{card.scene}: {card.camera}; {card.frame}")
        if card.trained_in_simulation and not self.sim:
            remedy = "Fine-tune it on this robot's demos."
            if not self.allow_sim_checkpoint:
                remedy += " Or accept it: --allow-sim-checkpoint here, allow_sim_checkpoint:=true at the launch."
            status: Grade = "warn" if self.allow_sim_checkpoint else "fail"
            yield Finding(status, _SUBJECT, "fit", "It was trained only in simulation.", remedy)
        spans = card.formulas.thresholds if card.formulas else {}
        knows_heights = len(set(spans.get("z", ()))) > 1  # a ground robot's bank may compare z with 0
        if spans and knows_heights != (flies := self.config.limits.max_climb_mps > 0):
            text = "It learned formulas about height, and this robot cannot climb."
            if flies:
                text = "It learned no formulas about height, and this robot flies."
            remedy = "Use this robot's own checkpoint, or correct limits.max_climb_mps."
            yield Finding("warn" if flies else "fail", _SUBJECT, "fit", text, remedy)
        for signal, value in zip(POSE_SIGNALS, () if self.pose is None else self.pose[:3], strict=False):
            low, high = spans.get(signal, (value, value))
            if abs(value - (low + high) / 2) > high - low > 0:
                text = f"The robot is at {signal} {value:.2f}, and the training formulas span {low:g} to {high:g}."
                remedy = "Take it to the start. If it is there, reset its odometry, or launch with origin:=start."
                yield Finding("warn", _SUBJECT, "fit", text, remedy)
        if self.task is not None or self.spec is not None:
            yield from self._admission(card)

    def _admission(self, card: PolicyCard) -> Iterator[Finding]:
        task, conditioned = self.task or card.instructions[0], not self.config.openpi.instructions
        remedy = "Reword it, or fine-tune on demos that teach it."
        try:
            warnings = admit(
                card, task, self.spec, named_regions(self.spec, self.regions or {}), conditioned=conditioned
            )
        except InputError as error:
            yield Finding("fail", _SUBJECT, "task", str(error), remedy)
            return
        yield Finding("ok", _SUBJECT, "task", "the policy takes it")
        yield from (Finding("warn", _SUBJECT, "task", warning, remedy) for warning in warnings)


def latency_finding(seconds: float, candidates: int, card: PolicyCard) -> Finding:
    """A chunk must outlast its own latency and the next one's."""
    most_s = card.chunk_length * card.period_s / 2
    text = f"{1000 * seconds:.0f} ms for {candidates} candidate{'s' * (candidates > 1)}, of at most {1000 * most_s:.0f}"
    if seconds <= most_s:
        return Finding("ok", _SUBJECT, "latency", text)
    remedy = "Serve on a GPU or with --int8, use a wired link, or lower selection.candidates."
    return Finding("fail", _SUBJECT, "latency", f"{text}. The robot would stand still between chunks.", remedy)
