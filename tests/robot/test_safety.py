"""The supervisor, driver and referee wired as the nodes wire them, with each input under the test's control."""

import re
from dataclasses import replace

import numpy as np
import pytest

from logic_vla import stl
from logic_vla.data.poses import rotate
from logic_vla.errors import InputError
from logic_vla.runtime.chunk import Chunk
from logic_vla.runtime.driver import Driver
from logic_vla.runtime.gate import WATCHED_NODES, SafetyGate
from logic_vla.runtime.referee import Referee
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.supervisor import Goal, Supervisor
from logic_vla.runtime.tracker import Gains, Limits, Tracker
from logic_vla.runtime.watchdog import Timeouts

TASK = "Navigate to the cabinets."
TIMEOUTS = Timeouts(pose_s=0.35, camera_s=0.55, estop_s=0.55, heartbeat_s=0.55, reply_s=1.0)  # between ticks


class Robot:
    def __init__(self, policy, allow_sim_checkpoint=True, origin_at_start=False):
        self.policy, self.silent, self.now_s, self.pose = policy, set(), 100.0, np.zeros(4)
        self.senders = dict.fromkeys(WATCHED_NODES, "first")
        self.supervisor, self.referee = Supervisor(TIMEOUTS, origin_at_start=origin_at_start), Referee(Limits())
        self.supervisor.card = policy.card
        self.outcome, self.stops_short, self.killed = None, False, set()
        self.start_tracker(allow_sim_checkpoint)
        self.run(0.1)

    def start_tracker(self, allow_sim_checkpoint=True):
        self.gate = SafetyGate(TIMEOUTS, ["/stop"], allow_sim_checkpoint=allow_sim_checkpoint)
        self.gate.report_card(self.policy.card)
        self.driver = Driver(Tracker(Limits(), Gains()), self.gate, TIMEOUTS)

    def run(self, seconds):
        """One letter a tick: m for moving, 0 for a zero command, and a dot for silence."""
        return "".join(self._tick() for _ in range(round(seconds * 10)))

    def _tick(self):
        self.now_s += 0.1
        now_s, supervisor, driver = self.now_s, self.supervisor, self.driver
        for name in self.senders.keys() - (self.silent - {"camera", "policy"}) - self.killed:
            self.gate.report_node(name, self.senders[name], now_s)
        if "estop" not in self.silent:
            self.gate.report_estop("/stop", False, now_s)
        if "camera" not in self.silent:
            supervisor.see_frame(np.zeros((32, 32, 3), np.uint8), now_s)
        if "pose" not in self.silent:
            supervisor.see_pose(self.pose, now_s, now_s)
            driver.see_pose(self.pose, now_s, now_s)
            self.referee.see_pose(self.pose, now_s)
        if (prompt := supervisor.step(now_s, now_s)) and "policy" not in self.silent:
            waypoints = self.policy.propose(prompt.observation).candidates[0]
            chunk = Chunk(supervisor.task.id, prompt.observation.time_s, 0.1, waypoints)
            driver.see_chunk(chunk, now_s)
            supervisor.see_chunk(chunk, now_s, self.stops_short)
        self.outcome = supervisor.take_outcome() or self.outcome
        if "prompt" not in self.silent:
            driver.see_task(supervisor.task)
            self.referee.see_task(supervisor.task)
        if "monitor" not in self.silent:
            self.referee.advance(now_s, now_s)
            supervisor.see_monitor(self.referee.report, now_s)
            driver.see_verdict(self.referee.report)
        self.command = driver.tick(now_s, now_s)
        if "tracker" not in self.silent:
            supervisor.see_driver(driver.report(now_s), now_s)
        if self.command.velocity_body is None:
            return "."
        self.pose = self.pose + 0.1 * rotate(self.command.velocity_body, self.pose[3])
        return "m" if self.command.velocity_body.any() else "0"

    def drive(self, spec="G[0,30](y < 1)", goal_id="a"):
        assert self.gate.arm(self.now_s) == []
        self.supervisor.submit(Goal(goal_id, TASK, spec))
        assert self.run(1.1) == ".mmmmmmmmmm"
        return self


@pytest.fixture
def robot(policy):
    return Robot(policy)


def test_a_task_waits_for_arming_and_then_runs_to_its_end(robot):
    robot.supervisor.submit(Goal("a", TASK, "F[0,22](x > 4.6)"))
    assert set(robot.run(3)) == {"."} and robot.policy.asked == []
    assert robot.supervisor.missing(robot.now_s) == ["arming"]
    robot.gate.arm(robot.now_s)
    assert re.fullmatch(r"\.m[m0]{299}0{5,7}\.+", robot.run(32))
    assert (robot.outcome.code, robot.outcome.monitor.verdict, robot.outcome.succeeded) == (
        "completed",
        "satisfied",
        True,
    )


def test_a_chunk_that_ran_ahead_during_a_hold_is_replaced_and_not_chased(robot):
    robot.policy.route = {0: (0, 0), 30: (24, 0)}
    robot.policy.spoil = lambda seen, waypoints: waypoints - waypoints[0] + seen.pose
    robot.drive().silent.add("pose")
    robot.run(0.6)
    robot.silent.clear()
    assert re.fullmatch("0+m+", robot.run(0.6)) and len(robot.policy.asked) == 2


def test_a_robot_with_a_scanner_asks_only_with_a_fresh_scan_placed_by_the_pose_at_its_time(robot):
    robot.supervisor = Supervisor(TIMEOUTS, has_scanner=True)
    robot.supervisor.card = robot.policy.card
    robot.gate.arm(robot.now_s)
    robot.supervisor.submit(Goal("a", TASK))
    assert set(robot.run(1)) == {"."} and robot.supervisor.missing(robot.now_s) == ["scan"]
    robot.supervisor.see_scan(np.array([[1.0, 0, 0]]), robot.now_s, robot.now_s)
    robot.supervisor.see_pose(np.array([5.0, 0, 0, 0]), robot.now_s + 0.05, robot.now_s)
    assert robot.supervisor.step(robot.now_s + 0.05, robot.now_s).obstacles.tolist() == [[1, 0, 0]]


def test_a_task_that_stopped_short_does_not_succeed_by_its_verdict(robot):
    robot.stops_short = True
    robot.drive().run(31)
    outcome = robot.outcome
    assert (outcome.code, outcome.monitor.verdict, outcome.succeeded) == ("stopped_short", "satisfied", False)


def test_is_silent_when_armed_and_idle(robot):
    robot.gate.arm(robot.now_s)
    assert set(robot.run(3)) == {"."}


def test_will_not_arm_with_a_simulation_checkpoint_unless_allowed(policy):
    robot = Robot(policy, allow_sim_checkpoint=False)
    assert [stop.code for stop in robot.gate.arm(robot.now_s)] == ["sim_checkpoint"] and not robot.gate.armed
    robot.gate.report_card(policy.card.model_copy(update={"trained_in_simulation": False}))
    assert robot.gate.arm(robot.now_s) == [] and robot.gate.armed


def test_will_not_arm_without_a_policy_or_a_released_stop_button():
    gate = SafetyGate(TIMEOUTS, ["/stop", "/radio"], allow_sim_checkpoint=True)
    gate.report_estop("/stop", True, 0.0)
    assert gate.arm(0.0) == [Stop(Reason.NO_POLICY), Stop(Reason.ESTOP, "/stop"), Stop(Reason.ESTOP_SILENT, "/radio")]
    assert not gate.armed


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("estop", lambda robot: robot.gate.report_estop("/stop", True, robot.now_s)),
        ("bumper", lambda robot: [robot.gate.report_bumper("/front", pressed) for pressed in (True, False)]),
        ("disarmed", lambda robot: robot.gate.latch(Stop(Reason.DISARMED))),
        ("node_replaced", lambda robot: robot.senders.update(prompt="second")),
        ("node_replaced", lambda robot: robot.senders.update(monitor="second")),
        ("node_replaced", lambda robot: robot.senders.update(policy="second")),
    ],
)
def test_a_latch_is_zero_on_the_next_tick_and_needs_arming_and_a_new_task(robot, code, fault):
    fault(robot.drive())
    assert robot.run(1) == "00000....." and robot.outcome.code == code and not robot.gate.armed
    robot.supervisor.submit(Goal("b", TASK))
    assert set(robot.run(1)) == {"."}
    robot.gate.arm(robot.now_s)
    assert "m" in robot.run(1)


def test_rearming_before_the_next_tick_does_not_save_the_task(robot):
    robot.drive().gate.latch(Stop(Reason.DISARMED))
    robot.gate.arm(robot.now_s)
    assert robot.run(1) == "00000....." and robot.outcome.code == "disarmed"


@pytest.mark.parametrize(
    ("source", "stop"),
    [
        ("estop", Stop(Reason.ESTOP_SILENT, "/stop")),
        ("prompt", Stop(Reason.NODE_SILENT, "prompt")),
        ("monitor", Stop(Reason.NODE_SILENT, "monitor")),
    ],
)
def test_silence_latches(robot, source, stop):
    robot.drive().silent.add(source)
    assert robot.run(1.2) == "mmmmm00000.."
    assert robot.outcome.code == stop.code and str(stop) in robot.outcome.message
    assert not robot.gate.armed and robot.gate.last_latch == stop


def test_a_task_that_a_dead_prompt_node_left_behind_does_not_undo_rearming(robot):
    driver, gate, later_s = robot.drive().driver, robot.gate, robot.now_s + 1
    gate.report_estop("/stop", False, later_s)
    assert driver.tick(later_s, later_s).stop.code == "node_silent" and not gate.armed
    assert gate.arm(later_s) == []
    assert not driver.tick(later_s, later_s).velocity_body.any() and gate.armed


def test_a_silent_tracker_ends_the_task(robot):
    robot.drive().silent.add("tracker")
    assert robot.run(1.2) == "mmmmm00000.."
    assert robot.outcome.message == "Stopped: the tracker node is silent."


def test_a_restarted_tracker_does_not_resume_the_task_even_if_armed(robot):
    robot.drive().start_tracker()
    robot.gate.report_estop("/stop", False, robot.now_s)
    assert robot.gate.arm(robot.now_s) == []
    assert set(robot.run(1)) == {"."} and robot.outcome.code == "node_replaced"


def test_a_stale_pose_holds_then_resumes_gently_and_leaves_the_verdict_open(robot):
    robot.drive().silent.add("pose")
    assert robot.run(0.6) == "mmm000" and robot.command.stop.code == "pose_stale"
    robot.silent.clear()
    assert robot.run(0.1) == "m" and np.linalg.norm(robot.command.velocity_body[:2]) == pytest.approx(0.08)
    robot.run(30)
    assert (robot.outcome.code, robot.outcome.monitor.verdict, robot.outcome.succeeded) == (
        "completed",
        "pending",
        False,
    )


def test_a_pose_that_is_not_finite_is_no_pose(robot):
    robot.drive().pose = np.full(4, np.nan)
    assert robot.run(0.5) == "mmm00" and robot.command.stop.code == "pose_stale"


@pytest.mark.parametrize(("source", "code"), [("camera", "camera_stale"), ("policy", "chunk_ran_out")])
def test_without_new_chunks_it_finishes_the_last_holds_and_resumes(robot, source, code):
    robot.drive().silent.add(source)
    assert robot.run(2.5) == "m" * 20 + "00000" and robot.command.stop.code == code
    assert len(robot.policy.asked) == 1
    robot.silent.clear()
    assert robot.run(1.5).endswith("mmm") and robot.outcome is None


def test_no_answer_to_the_first_request_ends_the_task_unmoved(robot):
    robot.silent.add("policy")
    robot.gate.arm(robot.now_s)
    robot.supervisor.submit(Goal("a", TASK))
    assert set(robot.run(1.7)) == {"."} and robot.outcome is None
    assert robot.run(0.1) == "." and robot.outcome.code == "policy_failed"


def test_a_bad_first_chunk_is_on_the_outcomes_record(robot):
    robot.silent.add("policy")
    robot.gate.arm(robot.now_s)
    robot.supervisor.submit(Goal("a", TASK))
    robot.run(0.5)
    robot.supervisor.see_failure("a", "It is not finite.", robot.now_s, is_bad_chunk=True)
    assert robot.run(0.1) == "." and [stop.code for stop in robot.outcome.stops] == ["bad_chunk"]


@pytest.mark.parametrize(("step_m", "code"), [(0.0, None), (1.0, "pose_jump")])
def test_a_jump_does_not_hide_in_a_long_stall_of_the_pose(robot, step_m, code):
    robot.policy.spoil = lambda seen, waypoints: waypoints - waypoints[0] + seen.pose
    robot.drive("F[0,30](y < -0.3)").silent.add("pose")
    robot.run(3)
    robot.silent.clear()
    robot.pose = robot.pose - [0, step_m, 0, 0]
    assert ("m" in robot.run(3)) == robot.gate.armed == (code is None)
    assert code is None or (robot.outcome.code, robot.outcome.monitor.verdict) == (code, "pending")


def test_cancel_stops_at_once_and_stays_armed(robot):
    robot.drive().supervisor.cancel()
    assert robot.run(1) == "00000....." and robot.outcome.code == "cancelled" and robot.gate.armed


def test_a_violation_stops_and_stays_armed(robot):
    robot.drive("G[0,30](x < 0.5)").run(3)
    assert robot.outcome.code == "violated" and robot.gate.armed and 0.5 <= robot.pose[0] < 0.54


STANDING = Chunk("a", 0.5, 0.1, np.zeros((30, 4)))


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        (replace(STANDING, time_s=0.0), "no newer"),
        (replace(STANDING, time_s=9.0), "future"),
        (replace(STANDING, task_id="earlier"), "another task"),
        (replace(STANDING, waypoints=np.tile([1.5, 0, 0, 0], (30, 1))), "reach"),
        (replace(STANDING, waypoints=np.outer(np.arange(30) == 29, [1.0, 0, 0, 0])), "reach"),
    ],
)
def test_a_bad_chunk_is_rejected_whole_and_the_third_latches(robot, chunk, cause):
    robot.drive()
    for _ in range(2):
        robot.driver.see_chunk(chunk, robot.now_s)
        assert robot.run(0.3) == "mmm" and robot.command.velocity_body[0] > 0.15
    robot.driver.see_chunk(chunk, robot.now_s)
    assert robot.run(1) == "00000....." and robot.outcome.code == "bad_chunks" and not robot.gate.armed
    assert [cause in stop.text for stop in robot.outcome.stops] == [True, True, True, False]


@pytest.mark.parametrize("node", ["camera", "policy"])
def test_a_killed_node_latches_though_the_chunk_has_time_left(robot, node):
    robot.drive().killed.add(node)
    assert robot.run(1.2) == "mmmmm00000.." and robot.outcome.message == f"Stopped: the {node} node is silent."


@pytest.mark.parametrize("jump", [(5, 0, 0, 0), (0, 0.3, 0, 0), (0, 0, 0.3, 0), (0, 0, 0, 1)])
def test_a_jump_of_the_pose_latches_and_undoes_even_an_earlier_verdict(robot, jump):
    robot.drive("F[0,22](x > 0.1)")
    assert robot.referee.report.verdict == "satisfied"
    robot.pose = robot.pose + jump
    assert robot.run(1) == "00000....." and not robot.gate.armed
    outcome = robot.outcome
    assert (outcome.code, outcome.monitor.jump, outcome.monitor.verdict) == ("pose_jump", "pose_jump", "pending")


def test_a_jump_while_a_task_waits_for_arming_is_no_fault(robot):
    robot.supervisor.submit(Goal("a", TASK, "F[0,22](x > 4.6)"))
    robot.run(0.5)
    robot.pose = np.array([0.2, 0.2, 0, 0])
    robot.run(0.1)
    robot.gate.arm(robot.now_s)
    robot.run(31)
    assert robot.outcome.succeeded


def test_a_person_takes_over_without_a_word_from_the_tracker(robot):
    robot.drive().driver.see_deadman(True)
    assert set(robot.run(1)) == {"."} and robot.outcome.code == "intervention"
    assert [(stop.time_s, stop.code) for stop in robot.outcome.stops] == [(1.0, "intervention")]
    assert robot.gate.arm(robot.now_s) == [Stop(Reason.INTERVENTION)] and not robot.gate.armed


def test_a_person_may_drive_between_tasks_and_the_next_waits_for_them(robot):
    robot.gate.arm(robot.now_s)
    robot.driver.see_deadman(True)
    robot.supervisor.submit(Goal("a", TASK))
    assert set(robot.run(1)) == {"."} and robot.gate.armed and robot.supervisor.missing(robot.now_s) == ["arming"]
    robot.driver.see_deadman(False)
    assert robot.run(1).endswith("mmm")


@pytest.mark.parametrize(
    ("task", "spec", "cause"),
    [("Make tea", None, "instruction"), (TASK, "G[0,5](speed < 1)", "speed"), (TASK, "x < 1 U[0,5] y > 0", "until")],
)
def test_refuses_what_the_policy_cannot_take_without_waiting_to_be_armed(robot, task, spec, cause):
    robot.supervisor.submit(Goal("a", task, spec))
    assert robot.run(0.1) == "." and robot.outcome.code == "refused" and cause in robot.outcome.message


def test_a_task_carries_only_the_regions_that_its_formula_names(card):
    table = stl.Box((1.3, -0.3), (1.9, 0.3))
    supervisor = Supervisor(TIMEOUTS, regions={"table": table, "goal": stl.Ball((5, 0), 1)})
    formulas = card.formulas.model_copy(update={"thresholds": {"dist": (0.0, 3.0)}})
    supervisor.card = card.model_copy(update={"formulas": formulas})
    with pytest.raises(InputError, match="Did you mean 'table'"):
        supervisor.submit(Goal("a", TASK, "G[0,8](dist(tabel) > 1)"))
    supervisor.submit(Goal("a", TASK, "G[0,8](dist(table) > 1)"))
    supervisor.step(0.0, 0.0)
    assert supervisor.task.regions == {"table": table}


def test_a_second_task_is_refused_and_the_first_goes_on(robot):
    with pytest.raises(InputError, match="already has a task"):
        robot.drive().supervisor.submit(Goal("b", TASK))
    assert set(robot.run(1)) == {"m"}


def test_origin_start_drives_and_judges_the_route_from_where_the_robot_stands(policy):
    robot = Robot(policy, origin_at_start=True)
    robot.pose = np.array([10.0, 20.0, 0.0, np.pi / 2])
    robot.drive("G[0,30](x < 5) and F[0,22](x > 4.6)").run(30)
    np.testing.assert_allclose(robot.pose, [10 - 0.3, 20 + 4.9, 0, np.pi / 2], atol=0.01)
    assert robot.outcome.succeeded
