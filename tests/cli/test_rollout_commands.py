"""rollout and eval, with the shipped policy."""

import json
import shutil

import numpy as np
import pytest

from logic_vla.data.shipped import shipped_checkpoint
from logic_vla_sim.rollout import Rollouts

TASK = "Navigate to the cabinets."
ROUTE = "G[0,30](1.3 < x < 1.9 -> y {} 0) and G[0,30](3.2 < x < 3.6 -> y {} 0)"


@pytest.fixture
def rollout(logic_vla, tmp_path):
    return lambda *options, task=TASK, out="run": logic_vla(
        "rollout", "--scene", "lab", "--task", task, "--out", tmp_path / out, *options
    )


def trace(folder):
    return np.genfromtxt(folder / "trace.csv", delimiter=",", names=True)


def test_four_formulas_give_four_routes(rollout, logic_vla, tmp_path):
    routes = [(table, box) for table in "><" for box in "><"]
    ran = rollout("--json", *(f"--spec={ROUTE.format(*route)}" for route in routes))
    assert ran.status == 0
    for index, route in enumerate(routes):
        folder = tmp_path / "run" / f"episode_{index:03d}"
        poses, result = trace(folder), json.loads((folder / "result.json").read_text())
        assert tuple(">" if poses["y"][np.argmax(poses["x"] > x)] > 0 else "<" for x in (1.6, 3.4)) == route
        assert poses.dtype.names == ("time", "x", "y", "z", "yaw") and len(poses) == 301 and poses["x"][-1] > 4.6
        assert result == ran.json["episodes"][index]
        assert result["verdict"] == result["online_verdict"] == "satisfied"
        assert result["task_success"] and not result["collided"]
        judged = logic_vla("monitor", result["spec"], folder / "trace.csv", "--json").json
        assert judged["lower"] == result["lower"] == result["upper"]


def test_a_seed_fixes_the_run_and_a_run_is_never_overwritten(rollout, tmp_path):
    for out, seed in ("a", 3), ("b", 3), ("c", 4):
        assert rollout("--seed", seed, out=out).status == 0
    again = rollout("--seed", 4, out="a")
    assert again.status == 2 and "already holds a run" in again.err
    a, b, c = ((tmp_path / out / "episode_000" / "trace.csv").read_bytes() for out in "abc")
    assert a == b != c


def test_several_cores_give_one_cores_episodes(rollout, monkeypatch):
    monkeypatch.setattr(Rollouts, "batch_episodes", 1)
    episodes = []
    for cores in "12":
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", cores)
        ran = rollout("--spec=F[0,22](x > 4.6)", "--episodes=2", "--candidates=1", "--json", out=cores)
        episodes.append(ran.json["episodes"])
    assert episodes[0] == episodes[1] and episodes[0][0] != episodes[0][1]


def test_a_violation_stops_the_robot_and_the_report_keeps_text_as_text(rollout, tmp_path):
    ran = rollout("--json", "--spec", "F[0,1](x > 4.6)  # <script>alert($1$)</script>")
    assert [stop["code"] for stop in ran.json["episodes"][0]["stops"]] == ["violated"]
    assert trace(tmp_path / "run" / "episode_000")["x"].max() < 0.6
    page = (tmp_path / "run" / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        (TASK, ["--spec", "F[0,22](x > 4.6)", "--spec", "G[0,30](x >"], "column"),
        (TASK, ["--spec", "G[0,30](speed < 1)"], "no signal 'speed'"),
        (TASK, ["--spec", "G[0,30](z < 1)"], "never learned the signal 'z'"),
        (TASK, ["--spec", "F[0,22](x > 4.6)", "--spec", "F[0.11,0.12](x > 1)"], "sample"),
        (TASK, ["--spec", "F[0,22](x > 4.6)", "--spec", "F[0,9999](x > 1)"], "limit is 3600 s"),
        (TASK, ["--latency", "nan"], "--latency"),
        ("Make tea", [], "does not know the instruction"),
    ],
)
def test_bad_input_is_refused_before_any_episode(rollout, tmp_path, task, options, cause):
    ran = rollout(*options, task=task)
    assert ran.status == 2 and cause in ran.err
    assert not (tmp_path / "run").exists()


def test_a_broken_checkpoint_is_refused(rollout, tmp_path):
    broken = shutil.copytree(shipped_checkpoint("lab"), tmp_path / "broken")
    (broken / "adapter.safetensors").write_bytes(b"")
    ran = rollout("--checkpoint", broken)
    assert ran.status == 2 and "adapter.safetensors" in ran.err
    assert not (tmp_path / "run").exists()


def test_eval_scores_the_policy_above_its_blind_base(logic_vla):
    [score] = logic_vla("eval", "--scene", "lab", "--split", "development", "--trials", 1, "--json").json
    policy, base = score["total"]["policy"], score["total"]["blind_base"]
    assert policy["trials"] == base["trials"] == len(score["formulas"])
    assert policy["passed"] == sum(row["policy"]["passed"] for row in score["formulas"].values())
    assert policy["passed"] > 2 * base["passed"]


def test_the_shipped_drone_follows_opposite_formulas_to_the_same_target(logic_vla, tmp_path):
    specs = "--spec", "G[3,6](z > 2.4)", "--spec", "G[3,6](z < 2) and G[0,4](dist(table) > 3)"
    arguments = "--scene", "warehouse", "--layout", 2, "--task", "fly to the packing table", "--episodes", 4
    episodes = logic_vla("rollout", *arguments, *specs, "--out", tmp_path, "--json").json["episodes"]
    for some in episodes[:4], episodes[4:]:
        assert sum(episode["verdict"] == "satisfied" for episode in some) >= 3
    assert sum(episode["task_success"] for episode in episodes) >= 6
    assert len((tmp_path / "episode_000" / "trace.csv").read_text().splitlines()) == 1 + 161
    assert (tmp_path / "report.html").exists()
