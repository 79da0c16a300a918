"""The doctor's judgement of made-up surveys, with no ROS."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.data.yaml_files import load_yaml
from logic_vla.nodes.config import RobotConfig
from logic_vla.nodes.policy_checks import PolicyCheck, latency_finding
from logic_vla.nodes.survey import Heard, Peer, Survey, wanted_topics
from logic_vla.nodes.topic_checks import topic_findings

HSR_FILE = Path(__file__).parents[2] / "config/hsr.yaml"
HSR = load_yaml(HSR_FILE, RobotConfig)
FRAMES = {"pose": "odom", "image": "head", "scan": "base_range_sensor_link"}


def healthy(wanted):
    topic = Heard(wanted, [Peer("/driver", wanted.kind)])
    if wanted.periodic:
        topic.arrivals_s = list(np.arange(0, 2, 0.02 if wanted.role == "pose" else 0.1))
    if wanted.role in FRAMES:
        topic.stamps_s, topic.ages_s, topic.frames = topic.arrivals_s, [0.01], {FRAMES[wanted.role]}
    return topic


def troubles(findings):
    return [finding for finding in findings if finding.status in ("warn", "fail")]


@pytest.mark.parametrize(
    ("role", "change", "status", "check", "words"),
    [
        ("pose", {"peers": []}, "fail", "topic", "/switched_odom"),
        ("pose", {"peers": [Peer("/a", "PoseStamped")]}, "fail", "type", "topics.pose_type to PoseStamped"),
        ("pose", {"peers": [Peer("/a", "Odometry")] * 2}, "fail", "topic", "all but one"),
        ("pose", {"arrivals_s": np.arange(0, 2, 0.08)}, "fail", "rate", "20 Hz"),
        ("pose", {"arrivals_s": np.arange(0, 2, 0.06)}, "warn", "rate", "20 Hz"),
        ("pose", {"arrivals_s": np.arange(0, 1, 0.02)}, "fail", "rate", "timeouts.pose_s"),
        ("pose", {"ages_s": [-0.4]}, "fail", "clock", "ahead of"),
        ("pose", {"ages_s": [0.2]}, "warn", "clock", "chrony"),
        ("pose", {"stamps_s": [0, 0]}, "fail", "clock", "header.stamp"),
        ("pose", {"frames": {"map", "odom"}}, "fail", "frame", "several frames"),
        ("pose", {"frames": {"base_link"}}, "fail", "frame", "fixed in the room"),
        ("image", {"peers": [Peer("/a", "Image", reliable=False)]}, "fail", "qos", "reliable"),
        ("image", {"problem": "Cannot read it."}, "fail", "data", "topics.image"),
        ("scan", {"frames": {"depth_optical_frame"}}, "fail", "frame", "scanner.rpy_rad"),
        ("scan", {"frames": {"base_link"}}, "warn", "frame", "scanner.position_m"),
        ("scan", {"points": 0}, "warn", "data", "no obstacle"),
        ("cmd_vel", {"peers": [Peer("/a", "TwistStamped")]}, "fail", "type", "cmd_vel_type to TwistStamped"),
        ("cmd_vel", {"peers": [Peer("/a", "Twist", transient_local=True)]}, "fail", "qos", "volatile"),
        ("estops", {"arrivals_s": [0.0]}, "fail", "rate", "4 Hz"),
        ("estops", {"pressed": True}, "fail", "state", "Release"),
        ("joy", {"peers": []}, "warn", "topic", "take over"),
    ],
)
def test_each_fault_is_the_only_finding_and_has_its_remedy(role, change, status, check, words):
    topics = list(map(healthy, wanted_topics(HSR.topics)))
    topics = [replace(topic, **change) if topic.wanted.role == role else topic for topic in topics]
    (found,) = troubles(topic_findings(Survey(topics, {"/switched_odom": ["Odometry"]}, 2.0), HSR, sim=False))
    assert (found.status, found.check) == (status, check) and found.remedy and words in found.text + found.remedy


def test_an_empty_network_is_one_failure():
    survey = Survey(list(map(Heard, wanted_topics(HSR.topics))), {"/rosout": ["Log"]}, 2.0)
    assert ["ROS_DOMAIN_ID" in finding.remedy for finding in topic_findings(survey, HSR, sim=False)] == [True]


@pytest.mark.parametrize(
    ("scene", "options", "expected"),
    [
        ("lab", {"sim": True, "pose": np.zeros(4), "spec": "F[0,22](x > 4.6)"}, []),
        ("lab", {}, [("fail", "only in simulation")]),
        ("lab", {"allow_sim_checkpoint": True}, [("warn", "only in simulation")]),
        ("lab", {"sim": True, "pose": np.array([-12.0, 0, 0, 0])}, [("warn", "x -12.00")]),
        ("lab", {"sim": True, "task": "Dance."}, [("fail", "instruction")]),
        ("warehouse", {"sim": True}, [("fail", "cannot climb")]),
    ],
)
def test_a_checkpoints_fit(scene, options, expected):
    found = troubles(PolicyCheck(HSR, **options).of_checkpoint(shipped_checkpoint(scene)))
    assert len(found) == len(expected)
    assert all(one.status == status and words in one.text for one, (status, words) in zip(found, expected, strict=True))


def test_a_ground_robots_own_bank_is_not_taken_for_heights(tmp_path):
    manifest = json.loads((shipped_checkpoint("lab") / "policy.json").read_text())
    manifest["card"]["formulas"]["thresholds"]["z"] = [0, 0]
    (tmp_path / "policy.json").write_text(json.dumps(manifest | {"sha256": {}}))
    assert troubles(PolicyCheck(HSR, sim=True).of_checkpoint(tmp_path)) == []


def test_latency_may_take_half_a_chunk(card):
    assert [latency_finding(seconds, 16, card).status for seconds in (1.4, 1.6)] == ["ok", "fail"]


def test_without_ros_it_says_so_and_still_times_the_server(logic_vla, stock_server, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    url, config = f"ws://127.0.0.1:{stock_server.port}", tmp_path / "robot.yaml"
    config.write_text(yaml.safe_dump(yaml.safe_load(HSR_FILE.read_text()) | {"openpi": {"instructions": ["Go."]}}))
    ran = logic_vla("doctor", "--config", config, "--server", url, "--json")
    found = {finding["check"]: finding for finding in ran.json["findings"]}
    assert ran.status == 1 and found["install"]["text"] == "ROS 2 is not sourced."
    assert "1 candidate," in found["latency"]["text"] and stock_server.asked

    assert "needs an `openpi` section" in logic_vla("doctor", "--server", url).out
    assert "policy.json" in logic_vla("doctor", "--checkpoint", tmp_path).out
    assert logic_vla("doctor", "--server", "nonsense").status == 2
