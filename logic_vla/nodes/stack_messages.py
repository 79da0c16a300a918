"""The runtime's values to this package's messages and back."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Time

import logic_vla.msg as msg
from logic_vla.data.regions import as_json, from_json
from logic_vla.data.ros_messages import read_image
from logic_vla.data.runs import StopEvent
from logic_vla.nodes.robot_messages import write_image
from logic_vla.nodes.scan_messages import read_scan, write_cloud
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.chunk import Chunk, ChunkError
from logic_vla.runtime.prompter import Prompt
from logic_vla.runtime.proposal import Observation
from logic_vla.runtime.reports import DriverReport, MonitorReport
from logic_vla.runtime.task import Task

Report = TypeVar("Report", DriverReport, MonitorReport, StopEvent)


def write_task(task: Task | None, sender: str, stamp: Time) -> msg.Task:
    if task is None:
        return msg.Task(stamp=stamp, sender=sender)
    return msg.Task(
        stamp=stamp,
        sender=sender,
        id=task.id,
        instruction=task.instruction,
        spec=task.spec or "",
        regions_json=as_json(task.regions),
        duration_s=float(task.duration_s),
        period_s=float(task.period_s),
        stop_on_violation=task.stop_on_violation,
        origin=_write_pose(task.origin),
        started=task.started_s is not None,
        started_s=float(task.started_s or 0),
        hindrance=task.hindrance,
    )


def read_task(message: msg.Task) -> Task | None:
    if not message.id:
        return None
    return Task(
        message.id,
        message.instruction,
        message.spec or None,
        message.duration_s,
        message.period_s,
        message.stop_on_violation,
        _read_pose(message.origin),
        message.started_s if message.started else None,
        from_json(message.regions_json),
        message.hindrance,
    )


def write_prompt(task: Task, prompt: Prompt, stamp: Time) -> msg.Prompt:
    observation = prompt.observation
    return msg.Prompt(
        task_id=task.id,
        duration_s=float(task.duration_s),
        period_s=float(task.period_s),
        stop_on_violation=task.stop_on_violation,
        history=[_write_pose(pose) for pose in prompt.history],
        latency_s=float(prompt.latency_s),
        obstacles=[] if prompt.obstacles is None else [write_cloud(prompt.obstacles, stamp)],
        instruction=observation.task,
        spec=observation.spec or "",
        regions_json=as_json(observation.regions),
        time_s=float(observation.time_s),
        pose=_write_pose(observation.pose),
        image=write_image(observation.image_rgb, stamp),
    )


def read_prompt(message: msg.Prompt) -> tuple[Task, Prompt]:
    """The task has only what planning needs of it."""
    words, regions = (message.instruction, message.spec or None), from_json(message.regions_json)
    task = Task(
        message.task_id, *words, message.duration_s, message.period_s, message.stop_on_violation, regions=regions
    )
    observation = Observation(
        read_image(message.image), np.array(_read_pose(message.pose)), message.time_s, *words, regions
    )
    history = np.reshape([_read_pose(pose) for pose in message.history], (-1, 4))
    return task, Prompt(observation, history, message.latency_s, next(map(read_scan, message.obstacles), None))


def write_chunk(chunk: Chunk) -> msg.Chunk:
    return msg.Chunk(
        task_id=chunk.task_id,
        time_s=float(chunk.time_s),
        period_s=float(chunk.period_s),
        waypoints=[_write_pose(pose) for pose in chunk.waypoints],
    )


def read_chunk(message: msg.Chunk) -> Chunk:
    """Raises ChunkError, also for a message that carries an error in place of waypoints."""
    if message.error:
        raise ChunkError(message.error)
    waypoints = np.array([_read_pose(waypoint) for waypoint in message.waypoints])
    return Chunk(message.task_id, message.time_s, message.period_s, waypoints)


def read_card(message: msg.PolicyStatus) -> PolicyCard | None:
    return PolicyCard.model_validate_json(message.card_json) if message.card_json else None


def read_report(kind: type[Report], message: Any) -> Report:
    """A report's fields have the same names in its message."""
    values = {field.name: getattr(message, field.name) for field in fields(kind)}
    if "stops" in values:
        values["stops"] = tuple(read_report(StopEvent, stop) for stop in message.stops)
    return kind(**values)


def write_status(report: DriverReport, stamp: Time) -> msg.TrackerStatus:
    return msg.TrackerStatus(stamp=stamp, **vars(report) | {"stops": write_stops(report.stops)})


def write_stops(stops: Iterable[StopEvent]) -> list[msg.Stop]:
    return [msg.Stop(time_s=float(stop.time_s), code=stop.code, text=stop.text) for stop in stops]


def _write_pose(pose: Iterable[float]) -> msg.Waypoint:
    x, y, z, yaw = map(float, pose)
    return msg.Waypoint(x=x, y=y, z=z, yaw=yaw)


def _read_pose(message: msg.Waypoint) -> tuple[float, ...]:
    return message.x, message.y, message.z, message.yaw
