"""A campaign against a scripted stack, with no ROS."""

import json
import os
import pty
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml

from logic_vla.data.campaigns import Start, read_campaign
from logic_vla.data.runs import StopEvent
from logic_vla.data.trial_folder import TrialFolder, writing
from logic_vla.errors import InputError
from logic_vla.nodes.campaign import Conductor, check_campaign
from logic_vla.nodes.launched import ARMING, Ending, Launch
from logic_vla.nodes.operator import Terminal
from logic_vla.report.confidence import anytime_lower_bound, sequential_test
from logic_vla.runtime.start_check import StartCheck
from logic_vla.runtime.task import Task
from logic_vla.runtime.witness import Witness

ROOT = Path(__file__).parents[2]
LEFT, DEADLINE = "G[0,3](1.3 < x < 1.9 -> y > 0)", "F[0,2](x > 2.5)"


def route(y=0.5, samples=31):
    return np.array([(0.15 * sample, y, 0, 0) for sample in range(samples)], float)


def ending(outcome="completed", poses=None, **fields):
    return Ending(outcome, "", route() if poses is None else poses, **fields)


class Killed(BaseException):
    pass


class ScriptedStack:
    def __init__(self, card, endings, sim):
        self.launch, self.endings = Launch(sim, card, setup={"sim": sim}), list(endings)
        self.events, self.goals, self.lack = [], [], ""

    def spin(self):
        pass

    def lacking(self, start):
        return self.lack if start else "", ""

    def reset_sim(self):
        self.events.append("reset")

    def arm_sim(self):
        self.events.append("arm")
        self.lack = ""

    def cancel(self, goal_id):
        self.events.append(goal_id)

    def run(self, goal, save):
        self.events.append("run")
        self.goals.append(goal)
        end = self.endings.pop(0) if self.endings else ending()
        if end.outcome == "kill":
            save(end.poses)
            raise Killed
        self.lack = ARMING if end.outcome == "bumper" else ""
        return end


class Answers:
    def __init__(self, *answers):
        self.answers = list(answers)

    def ask(self, question, still_wanted):
        return self.answers.pop(0) if still_wanted() else None


class Lab:
    def __init__(self, tmp_path, card):
        self.file, self.out, self.card = tmp_path / "campaign.yaml", tmp_path / "out", card
        self.stopping = threading.Event()
        self.write()

    def write(self, **fields):
        campaign = {"task": self.card.instructions[0], "trials": 2, "formulas": [LEFT, DEADLINE]}
        self.file.write_text(yaml.safe_dump(campaign | fields))
        return self.file

    def run(self, *endings, most=None, operator=None, stack=None):
        self.stack = stack or ScriptedStack(self.card, endings, sim=operator is None)
        folder = TrialFolder.start(self.out, read_campaign(self.file), self.stack.launch.setup)
        Conductor(folder, self.stack, operator, self.stopping, lambda text: None).run(most)
        return self.results

    @property
    def results(self):
        return TrialFolder(self.out).results


@pytest.fixture
def lab(tmp_path, card):
    return Lab(tmp_path, card)


def test_the_shipped_campaign_is_the_papers():
    campaign = read_campaign(ROOT / "config/campaign.yaml")
    paper = yaml.safe_load((ROOT / "training/logic_vla_training/entries/lab.yaml").read_text())["splits"][0]
    assert [entry.model_dump(exclude={"success"}) for entry in campaign.formulas] == paper["entries"]
    assert campaign.trials * len(campaign.formulas) == 165


def test_formulas_take_turns_across_a_pause_and_the_bound_is_exact_only_at_the_end(lab, logic_vla):
    lab.write(success="F[0,3](x > 4)")
    lab.run(most=3)
    part = logic_vla("trials", lab.out, "--json").json
    assert not part["finished"] and part["lower_bound"] == anytime_lower_bound(2, 2)
    assert [result.spec for result in lab.run()] == [LEFT, DEADLINE] * 2 and lab.stack.events == ["reset", "run"]

    report = logic_vla("trials", lab.file, "--out", lab.out, "--json").json  # finished, so it needs no ROS
    assert report["finished"] and report["retained"]["task_done"] == 4
    assert report["lower_bound"] == pytest.approx(0.05 ** (1 / 4))
    assert "at least 47.3% at 95% confidence (exact)" in logic_vla("trials", lab.out).out


def test_what_counts_what_is_excluded_and_that_monitor_agrees(lab, logic_vla):
    lab.write(formulas=[DEADLINE], trials=4)
    gap, takeover = route(), [StopEvent(1.0, "intervention", "")]
    gap[15:] = np.nan
    results = lab.run(
        ending("pose_jump", valid=False),
        ending("bumper", route(samples=25)),
        ending("intervention", route(samples=10), stops=takeover),
        ending(poses=gap, verdict="satisfied"),
        ending("violated", route() / 2),
    )
    verdicts = ["pending", "satisfied", "pending", "pending", "violated", "satisfied"]
    assert [result.verdict for result in results] == verdicts
    assert [result.excluded is not None for result in results] == [True, False, True, False, False, False]
    assert [result.satisfied for result in results] == [False] * 5 + [True]
    assert lab.stack.events[3:6] == ["run", "reset", "arm"]
    for trial in lab.out.glob("trial_*"):
        stored = json.loads((trial / "result.json").read_text())
        judged = logic_vla("monitor", stored["spec"], trial / "trace.csv", "--json").json
        assert all(stored[key] == judged[key] for key in ("verdict", "lower", "upper"))
    assert np.loadtxt(lab.out / "trial_000/suspect.csv", delimiter=",", skiprows=1)[:, 1:] == pytest.approx(route())

    report = logic_vla("trials", lab.out, "--json").json
    assert [(report[name]["satisfied"], report[name]["trials"]) for name in ("retained", "with_excluded")] == [
        (1, 4),
        (1, 6),
    ]


def test_a_killed_trial_stays_as_a_failure_and_its_goal_is_cancelled(lab, logic_vla):
    with pytest.raises(Killed):
        lab.run(ending("kill", route(y=-0.5, samples=12)))
    assert [(result.outcome, result.verdict) for result in lab.results] == [("unfinished", "violated")]
    goal_id = lab.stack.goals[0].id
    results = lab.run()
    assert lab.stack.events[0] == goal_id and len(results) == 4 and results[0].excluded is None
    assert logic_vla("trials", lab.out, "--json").json["retained"]["satisfied"] == 3


def test_a_goal_that_never_started_is_no_trial(lab):
    with pytest.raises(InputError, match="nothing moved"):
        lab.run(ending(), ending("policy_failed", started=False))
    assert len(lab.results) == 1 and len(lab.run()) == 4


def test_a_lasting_fault_ends_the_session(lab):
    with pytest.raises(InputError, match="3 trials in a row"):
        lab.run(*[ending("clock_jump", valid=False)] * 9)


def test_on_hardware_each_trial_needs_the_word_go(lab):
    lab.write(success="Operator")
    answers = Answers("", "y", "go on", "go", "maybe", "n", "exclude a [b]door opened", "GO", "y", "quit")
    results = lab.run(operator=answers)
    assert lab.stack.events == ["run", "run"] and not answers.answers
    assert [(r.spec, r.task_success, r.excluded) for r in results] == [
        (LEFT, False, "a [b]door opened"),
        (LEFT, True, None),
    ]


def test_on_hardware_it_waits_for_arming_and_asks_nothing_meanwhile(lab):
    stack, spins, answers = ScriptedStack(lab.card, [], sim=False), iter(range(1000)), Answers("go")
    stack.lack, stack.spin = ARMING, lambda: next(spins) > 20 and lab.stopping.set()
    assert lab.run(operator=answers, stack=stack) == [] and stack.events == [] and answers.answers == ["go"]


def test_what_was_typed_before_the_question_is_no_answer(monkeypatch):
    keyboard, terminal = pty.openpty()
    with os.fdopen(terminal) as stdin, os.fdopen(keyboard, "wb", buffering=0) as keys:
        monkeypatch.setattr("sys.stdin", stdin)
        keys.write(b"go\n")
        os.read(keyboard, 100)  # its echo, so it has arrived
        assert Terminal().ask("?", lambda: bool(keys.write(b"quit\n"))) == "quit"
    with Path(os.devnull).open() as stdin, pytest.raises(InputError, match="terminal"):
        monkeypatch.setattr("sys.stdin", stdin)
        Terminal()


def test_it_stops_early_only_after_the_round_in_which_the_anytime_test_decides(lab, logic_vla):
    lab.write(trials=50, claim=0.6, formulas=[LEFT, DEADLINE] * 2 + [LEFT])
    needed = next(count for count in range(99) if sequential_test(count, count, 0.6) == "proven")
    assert needed % 5 and len(lab.run()) == needed + -needed % 5
    report = logic_vla("trials", lab.out, "--json").json
    assert report["decision"] == "proven" and report["retained"]["bound"]["anytime_valid"]


def test_exclusions_do_not_prove_a_claim(lab, logic_vla):
    lab.write(trials=12, claim=0.6, formulas=[LEFT])
    lab.run(*[ending(), ending("intervention")] * 12)
    report = logic_vla("trials", lab.out, "--json").json
    assert (report["decision"], report["retained"]["satisfied"]) == ("undecided", 12)


def test_excluding_afterwards_reopens_the_campaign(lab, logic_vla):
    lab.run()
    assert "excluded: [/b] flat" in logic_vla("trials", lab.out, "--exclude", 1, "--reason", "[/b] flat").out
    assert [result.spec for result in lab.run()[4:]] == [DEADLINE]
    certified = logic_vla("certify", lab.out, "--json").json["mean"]["lower_bound"]
    assert logic_vla("trials", lab.out, "--json").json["lower_bound"] == certified == anytime_lower_bound(3, 4)
    assert logic_vla("trials", lab.out, "--include", 1, "--json").json["retained"]["trials"] == 5
    for arguments in ["--exclude", 1], ["--exclude", 9, "--reason", "x"], ["--include", -1], ["--sim"]:
        assert logic_vla("trials", lab.out, *arguments).status == 2


def test_it_refuses_a_changed_campaign_or_launch_a_second_writer_and_a_missing_trial(lab, logic_vla):
    lab.run(most=3)
    with pytest.raises(InputError, match="differed in: sim"):
        lab.run(operator=Answers())
    with writing(lab.out):
        assert "Another process" in logic_vla("trials", lab.file, "--out", lab.out).err
        assert "Another process" in logic_vla("trials", lab.out, "--exclude", 0, "--reason", "x").err
        assert logic_vla("trials", lab.out).status == 0
    assert "in: trials" in logic_vla("trials", lab.write(trials=3), "--out", lab.out).err
    (lab.out / "trial_001").rename(lab.out / "elsewhere")
    assert "trial_001" in logic_vla("trials", lab.out).err


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"formulas": [LEFT, "G(x < 5)"]}, "Formula 2 .* unbounded"),
        ({"formulas": [{"formula": LEFT, "task": "Dance."}]}, "does not know the instruction"),
        ({"success": "speed > 1"}, "speed"),
        ({"formulas": []}, "one or more"),
        ({"trials": 0}, "trials"),
        ({"start": {"theta": 0}}, "theta"),
    ],
)
def test_a_bad_campaign_is_refused_before_the_first_trial(lab, fields, words):
    with pytest.raises(InputError, match=words):
        check_campaign(read_campaign(lab.write(**fields)), Launch(True, lab.card))


def test_yaml_may_not_swallow_a_negation(lab):
    lab.file.write_text("task: Go.\ntrials: 1\nformulas:\n  - ! F[0,5](x > 1)\n")
    with pytest.raises(InputError, match="line 4.*quotes"):
        read_campaign(lab.file)


@pytest.mark.parametrize(
    ("pose_at", "later_s", "words"),
    [
        (lambda time_s: (0.1, 0.2, 5, 0.2), 0, ""),
        (lambda time_s: (0, 0, 0, 0), 0.5, "fresh poses"),
        (lambda time_s: (0.3, 0.2, 0, 0), 0, "the robot to be at the start"),
        (lambda time_s: (0, 0, 0, np.pi * (-1) ** round(50 * time_s)), 0, "the robot to be at the start"),
        (lambda time_s: (0.1 * time_s, 0, 0, 0), 0, "the robot to come to rest"),
        (lambda time_s: (0, 0, 0, 0.1 * time_s), 0, "the robot to come to rest"),
        (lambda time_s: (0 if time_s > 1.5 else np.nan, 0, 0, 0), 0, "a second of poses"),
    ],
)
def test_the_start_check(pose_at, later_s, words):
    check = StartCheck(0.3)
    for time_s in np.arange(0, 2, 0.02):
        check.see_pose(np.array(pose_at(time_s), float), 100 + time_s, time_s)
    assert check.lacking(Start(), 2 + later_s)[0] == words


def test_a_witness_that_missed_the_start_keeps_the_trace_with_its_jump_and_stops_at_the_end():
    witness, task = Witness("a"), Task("a", "Go.", LEFT, 30, 0.1, origin=(1, 0, 0, 0), started_s=100.0)
    for step in range(200):
        stamp_s = 99 + 0.02 * step
        witness.see_pose(np.array([1.0 + 5 * (step > 72), 0, 0, 0]), stamp_s)
        if step % 5 == 0 and step > 60:
            witness.see_task(task if step < 100 else None, stamp_s)
    assert witness.poses[:11, 0].tolist() == [0] * 5 + [5] * 6 and len(witness.poses) <= 12
