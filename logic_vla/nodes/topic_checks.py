"""Judges a survey by what the stack needs of each topic. Needs no ROS."""

import difflib
from collections.abc import Iterator
from typing import get_args

import numpy as np

from logic_vla.nodes.config import SIM_PREFIX, CommandType, ImageType, PoseType, RobotConfig, ScanType
from logic_vla.nodes.survey import Heard, Survey, Wanted
from logic_vla.report.findings import Finding, Grade
from logic_vla.runtime.tracker import CONTROL_PERIOD_S

_KINDS = {"pose": PoseType, "image": ImageType, "scan": ScanType, "cmd_vel": CommandType}
_TIMEOUTS = {"pose": "pose_s", "image": "camera_s", "scan": "scan_s", "estops": "estop_s"}
_WITHOUT = {"scan": "''", "bumpers": "[]", "joy": "''"}
_PLUMBING = "/rosout", "/parameter_events"
_POSE_HZ = 20.0


def topic_findings(survey: Survey, config: RobotConfig, sim: bool) -> Iterator[Finding]:
    if not any(topic.peers for topic in survey.topics):
        yield _no_robot(survey, sim)
        if all(name.endswith(_PLUMBING) for name in survey.graph):
            return
    for topic in survey.topics:
        if sim and topic.wanted.role == "joy" and not topic.peers:
            continue
        yield (wiring := _wiring(topic, survey))
        if wiring.status != "ok":
            continue
        if topic.wanted.periodic:
            yield _rate(topic, survey, config)
        if topic.stamps_s:
            yield from (_clock(topic, survey, config), _content(topic))
        if topic.frames - {""} or topic.wanted.role == "pose" and topic.frames:
            yield _frame(topic, config)
        if topic.pressed:
            remedy = "Release it. The robot cannot arm until then. If it is released, this is not a topic to list."
            yield Finding("fail", topic.wanted.name, "state", "It is true, which means pressed.", remedy)


def _no_robot(survey: Survey, sim: bool) -> Finding:
    remedy = "Start the robot's drivers, and use their ROS_DOMAIN_ID and RMW_IMPLEMENTATION here."
    if sim:
        remedy = "The simulator is part of the launch. Start that with sim:=true, in this ROS_DOMAIN_ID."
    elif any(SIM_PREFIX + topic.wanted.name in survey.graph for topic in survey.topics):
        remedy = "A simulated robot is running. Add --sim to check that one."
    return Finding("fail", "ROS", "robot", "None of the config's topics is there.", remedy)


def _kinds(wanted: Wanted) -> tuple[str, ...]:
    return get_args(_KINDS[wanted.role]) if wanted.role in _KINDS else (wanted.kind,)


def _wiring(topic: Heard, survey: Survey) -> Finding:
    role, name, kind = topic.wanted.role, topic.wanted.name, topic.wanted.kind
    is_command = role == "cmd_vel"
    peers = [peer for peer in topic.peers if peer.kind == kind]
    if not topic.peers:
        text = "Nothing subscribes to it." if is_command else "Nothing publishes it."
        if role == "joy":
            text += " Nobody can take over by joystick."
        return Finding("warn" if role == "joy" else "fail", name, "topic", text, _elsewhere(topic.wanted, survey))
    if not peers:
        other = topic.peers[0].kind
        remedy = f"Set topics.{role} to a topic of the type {' or '.join(_kinds(topic.wanted))}."
        if other in _kinds(topic.wanted):
            remedy = f"Set topics.{role}_type to {other} in the config."
        return Finding("fail", name, "type", f"Its type is {other}, not {kind}.", remedy)
    if role == "image" and not any(peer.reliable for peer in peers):
        text = "It is published best-effort, and the camera node subscribes reliably, so no frame would arrive."
        return Finding("fail", name, "qos", text, f"Set the reliability of {peers[0].node}'s publisher to reliable.")
    if is_command and all(peer.transient_local for peer in peers):
        text = "Its subscriber asks for transient-local durability, so no command would arrive."
        return Finding("fail", name, "qos", text, f"Set the durability of {peers[0].node}'s subscription to volatile.")
    nodes = ", ".join(sorted(peer.node for peer in peers))
    if role == "pose" and len(peers) > 1:
        text = f"It has {len(peers)} publishers, whose poses would be mixed: {nodes}."
        return Finding("fail", name, "topic", text, "Stop all but one, or give each robot its own ROS_DOMAIN_ID.")
    reliability = "reliable" if peers[0].reliable else "best-effort"
    return Finding("ok", name, "topic", f"{kind}, {reliability}, {'to' if is_command else 'from'} {nodes}")


def _elsewhere(wanted: Wanted, survey: Survey) -> str:
    taken = {topic.wanted.name for topic in survey.topics}
    fitting = [name for name, kinds in survey.graph.items() if set(kinds) & set(_kinds(wanted)) and name not in taken]
    remedy = f"Start its driver, or correct topics.{wanted.role} in the config."
    if near := difflib.get_close_matches(wanted.name, fitting, n=3, cutoff=0):
        remedy += f" Of a fitting type: {', '.join(near)}."
    return remedy + (f" For a robot without one, write {_WITHOUT[wanted.role]}." if wanted.role in _WITHOUT else "")


def _rate(topic: Heard, survey: Survey, config: RobotConfig) -> Finding:
    name, role, arrivals_s = topic.wanted.name, topic.wanted.role, topic.arrivals_s
    setting, timeout_s = f"timeouts.{_TIMEOUTS[role]}", getattr(config.timeouts, _TIMEOUTS[role])
    least_hz = _POSE_HZ if role == "pose" else 2 / timeout_s
    remedy = f"Have it published at {least_hz:g} Hz or more, and check the link to the robot."
    if len(arrivals_s) < 2:
        return Finding("fail", name, "rate", f"It has a publisher, but {len(arrivals_s)} messages arrived.", remedy)
    rate_hz = (len(arrivals_s) - 1) / (arrivals_s[-1] - arrivals_s[0])
    silence_s = np.diff([*arrivals_s, survey.ended_s]).max()
    text = f"{rate_hz:.1f} Hz, silent for up to {silence_s:.2f} s"
    if silence_s > timeout_s:
        return Finding("fail", name, "rate", f"{text}, where {setting} is {timeout_s:g}.", remedy)
    if role == "pose" and rate_hz * CONTROL_PERIOD_S < 1.5:  # jitter then leaves some periods without a pose
        return Finding("fail", name, "rate", f"{text}. The monitor would see gaps, and stay pending.", remedy)
    if rate_hz < 0.9 * least_hz:
        return Finding("warn", name, "rate", f"{text}, which leaves little to spare.", remedy)
    return Finding("ok", name, "rate", text)


def _clock(topic: Heard, survey: Survey, config: RobotConfig) -> Finding:
    name, setting = topic.wanted.name, _TIMEOUTS[topic.wanted.role]
    if len(topic.stamps_s) > 1 and len(set(topic.stamps_s)) == 1:
        text = f"Every message has the stamp {topic.stamps_s[0]:.3f}."
        return Finding("fail", name, "clock", text, "Have its driver put the time of measurement in header.stamp.")
    age_s, timeout_s = float(np.median(topic.ages_s)), getattr(config.timeouts, setting)
    text = f"stamps are {abs(age_s):.3f} s {'behind' if age_s >= 0 else 'ahead of'} this machine's clock"
    if abs(age_s) <= timeout_s / 2:
        return Finding("ok", name, "clock", text)
    remedy = "Synchronise this machine with the robot, by chrony or PTP. If they are, the driver or the link is slow."
    if "/clock" in survey.graph and abs(age_s) > 60:
        remedy = "They look like a simulator's /clock. Have it stamp with the system's time."
    status: Grade = "fail" if abs(age_s) > timeout_s else "warn"
    return Finding(status, name, "clock", f"Its {text}, where timeouts.{setting} is {timeout_s:g}.", remedy)


def _content(topic: Heard) -> Finding:
    name = topic.wanted.name
    if topic.problem:
        remedy = f"Change what its driver sends, or set topics.{topic.wanted.role} to another topic."
        return Finding("fail", name, "data", topic.problem, remedy)
    if topic.points == 0:
        remedy = "Unless nothing is in range, check the scanner, and scanner.heights_m and scanner.body_m."
        return Finding("warn", name, "data", "It has no usable point, so no obstacle would be seen.", remedy)
    return Finding("ok", name, "data", topic.content)


def _frame(topic: Heard, config: RobotConfig) -> Finding:
    name, role, frame, scanner = topic.wanted.name, topic.wanted.role, max(topic.frames), config.scanner
    if len(topic.frames) > 1:
        text = f"Its messages are in several frames: {', '.join(map(repr, sorted(topic.frames)))}."
        return Finding("fail", name, "frame", text, "Give each source its own topic. The stack applies no transforms.")
    if role == "pose" and (not frame or frame in (topic.child_frame, config.topics.base_frame)):
        text = f"Its frame_id is {frame!r}, and formulas need a frame that is fixed in the room."
        return Finding("fail" if frame else "warn", name, "frame", text, "Use a pose in the odom or the map frame.")
    if role == "scan" and "optical" in frame and not any(scanner.rpy_rad):
        text = f"{frame!r} is an optical frame, with z ahead, and the config does not turn it."
        return Finding("fail", name, "frame", text, "Looking ahead, scanner.rpy_rad is [-1.5708, 0, -1.5708].")
    on_base = frame in (config.topics.base_frame, "base_link", "base_footprint")
    if role == "scan" and on_base == any((*scanner.position_m, *scanner.rpy_rad)):
        text = f"It is in {frame!r}, and the config puts that {'off' if on_base else 'at'} the robot's centre."
        return Finding("warn", name, "frame", text, "Set scanner.position_m and scanner.rpy_rad as the URDF has them.")
    return Finding("ok", name, "frame", f"{frame}; formulas speak of this frame" if role == "pose" else frame)
