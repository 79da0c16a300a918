"""sim:=true: the five nodes, the server with the shipped checkpoint, and the simulated HSR."""

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Path
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

TASK = "Navigate to the cabinets."
LEFT_RIGHT = "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0)"


@pytest.fixture(scope="module")
def launched(launch):
    with launch(sim="true") as stack:
        stack.until(lambda: "Waiting for a task." in stack.log("prompt"))
        assert stack.statuses[-1].armed
        yield stack


@pytest.fixture
def stack(launched):
    launched.until(lambda: not launched.watch(3))
    assert launched.call(Trigger, "reset_sim").success and launched.arm().success
    launched.commands.clear()
    launched.poses.clear()
    return launched


def start_moving(stack):
    goal = stack.send(TASK, LEFT_RIGHT)
    stack.until(lambda: stack.commands and stack.commands[-1].linear.x > 0.05)
    return goal


def outcome_at_rest(stack, goal):
    """Checks that the base was sent zero and then left alone."""
    reply = stack.wait(goal.get_result_async())
    stack.until(lambda: not stack.watch(5))
    assert stack.commands[-1] == Twist()
    return reply.status, reply.result.outcome


def test_the_formula_picks_the_route_and_is_satisfied(stack):
    reply = stack.wait(stack.send(TASK, LEFT_RIGHT).get_result_async())
    result = reply.result
    assert (result.outcome, result.verdict) == ("completed", "satisfied"), stack.log()
    assert reply.status == GoalStatus.STATUS_SUCCEEDED and 0 < result.lower == result.upper
    assert stack.sides() == ("left", "right", True)
    assert max(command.linear.x**2 + command.linear.y**2 for command in stack.commands) < 0.3301**2
    assert any(item.state == "running" and item.verdict == "pending" and item.time_s > 20 for item in stack.feedback)


def test_every_name_is_under_sim(stack):
    names, node = [], stack.node
    for name, namespace in node.get_node_names_and_namespaces():
        if name != node.get_name():
            names += node.get_publisher_names_and_types_by_node(name, namespace)
            names += node.get_subscriber_names_and_types_by_node(name, namespace)
            names += node.get_service_names_and_types_by_node(name, namespace)
    names = {name for name, _ in names}
    assert {"/sim/omni_base_controller/cmd_vel", "/sim/logic_vla/run_task/_action/send_goal"} < names
    assert [name for name in names if not name.startswith("/sim/")] == []


def test_bad_goals_are_refused_before_anything_moves(stack):
    for task, spec, cause in [
        (TASK, "G[0,30](x >", "end"),
        (TASK, "G[0,30](speed < 1)", "no signal 'speed'"),
        (TASK, "F[0.11,0.12](x > 1)", "sample"),
        ("Make tea", "", "does not know the instruction"),
    ]:
        reply = stack.wait(stack.send(task, spec).get_result_async())
        assert (reply.status, reply.result.outcome) == (GoalStatus.STATUS_ABORTED, "refused")
        assert cause in reply.result.message
    stack.watch(5)
    assert stack.commands == []


def test_cancel_stops_the_robot_and_a_second_goal_does_not(stack):
    goal = start_moving(stack)
    assert "already has a task" in stack.wait(stack.send(TASK).get_result_async()).result.message
    assert stack.watch(3) and stack.statuses[-1].task_id
    assert stack.wait(goal.cancel_goal_async()).goals_canceling
    assert outcome_at_rest(stack, goal) == (GoalStatus.STATUS_CANCELED, "cancelled") and stack.statuses[-1].armed


def test_a_violation_stops_the_robot(stack):
    goal = stack.send(TASK, "F[0,1](x > 4.6)")
    assert outcome_at_rest(stack, goal) == (GoalStatus.STATUS_ABORTED, "violated")


def test_disarming_ends_the_task(stack):
    goal = start_moving(stack)
    assert stack.arm(False).success
    assert outcome_at_rest(stack, goal) == (GoalStatus.STATUS_ABORTED, "disarmed") and not stack.statuses[-1].armed


@pytest.mark.parametrize(("topic", "code"), [("/sim/runstop_button", "estop"), ("/sim/base_b_bumper_sensor", "bumper")])
def test_one_press_latches_until_rearmed(stack, topic, code):
    button = stack.node.create_publisher(Bool, topic, 1)
    stack.until(button.get_subscription_count)
    goal = start_moving(stack)
    button.publish(Bool(data=True))
    assert outcome_at_rest(stack, goal) == (GoalStatus.STATUS_ABORTED, code)

    goal = stack.send(TASK)
    assert stack.watch(10) == [] and stack.feedback[-1].state == "waiting" and "arming" in stack.feedback[-1].detail
    assert stack.arm().success
    stack.until(lambda: stack.commands[-1] != Twist())
    stack.wait(goal.cancel_goal_async())


def test_the_deadman_silences_the_tracker_and_is_logged_as_an_intervention(stack):
    joystick = stack.node.create_publisher(Joy, "/sim/joy", 1)
    diagnostics = stack._record(DiagnosticArray, "/diagnostics")
    stack.until(lambda: joystick.get_subscription_count() and diagnostics)
    goal = start_moving(stack)
    joystick.publish(Joy(buttons=[1] * 20))
    result = stack.wait(goal.get_result_async()).result
    assert stack.watch(8) == [] and stack.commands[-1] != Twist()
    assert (result.outcome, [stop.code for stop in result.stops]) == ("intervention", ["intervention"])
    assert "intervention: a person holds the joystick's deadman" in stack.log("tracker")
    told = [array.status[0] for array in diagnostics if array.status[0].name == "logic_vla: tracker"][-1]
    assert (told.level, told.values[0].value) == (DiagnosticStatus.ERROR, "intervention")
    joystick.publish(Joy())


def test_rviz_gets_the_paths_and_the_verdict_in_the_poses_frame(stack):
    driven, planned = (stack._record(Path, f"/logic_vla/{name}_path") for name in ("driven", "planned"))
    markers = stack._record(MarkerArray, "/logic_vla/markers")
    goal = start_moving(stack)
    stack.until(lambda: markers and planned and driven and 10 < len(driven[-1].poses) < 100)
    stack.wait(goal.cancel_goal_async())
    assert {driven[-1].header.frame_id, markers[-1].markers[-1].header.frame_id} == {"odom"}
    assert driven[-1].poses[0].pose.position.x < driven[-1].poses[-1].pose.position.x
    assert len(planned[-1].poses) == 30 and markers[-1].markers[-1].text.startswith("pending")
