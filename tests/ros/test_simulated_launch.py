"""sim:=true: the five nodes, the server with the shipped checkpoint, and the simulated HSR."""

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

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


@pytest.mark.parametrize("program", ["monitor", "prompt"])
def test_a_killed_node_stops_and_disarms_the_robot_and_so_does_its_return(stack, program):
    start_moving(stack)
    stack.kill(program)
    stack.until(lambda: not stack.watch(5))
    assert stack.commands[-1] == Twist()
    # The kill can stall the middleware's other topics for some seconds, and their silence may be noticed first.
    stack.until(lambda: not stack.statuses[-1].armed)
    stack.until(lambda: stack.log("tracker").endswith(" is silent.\n"))

    stack.until(lambda: stack.arm().success)
    stack.start(**stack.table[program])
    stack.until(lambda: f"Disarmed: the {program} node was restarted" in stack.log("tracker").splitlines()[-1])
    assert stack.watch(5) == [] and not stack.statuses[-1].armed
