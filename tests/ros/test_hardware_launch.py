"""Without sim:=true. Where a robot is needed, the simulated one plays it on the real topics."""

from rcl_interfaces.srv import GetParameters

TASK = "Navigate to the cabinets."
RIGHT_LEFT = "G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y > 0)"


def test_says_what_it_needs_keeps_text_as_text_and_refuses_a_simulation_checkpoint(launch):
    task, spec = "1.0", "[0, 5]: \"a\" 'b' \\n # $(c) {d} := ◇ 🤖\n"
    with launch(task=task, spec=spec) as stack:
        needs = "/head_rgbd_sensor/rgb/image_rect_color", "/omni_base_controller/wheel_odom", "/runstop_button", "/scan"
        stack.until(lambda: all(topic in stack.log("prompt") for topic in needs))
        reply = stack.arm()
        assert not reply.success and "/runstop_button is silent" in reply.message
        assert "nothing publishes the bumper topic /base_f_bumper_sensor" in reply.message

        values = stack.call(GetParameters, "prompt/get_parameters", names=["run.task", "run.spec"]).values
        assert [value.string_value for value in values] == [task, spec]
        stack.until(lambda: "Outcome: refused." in stack.log("prompt"))

        stack.switch_robot_on()
        stack.until(lambda: ["simulation" in blocker for blocker in stack.statuses[-1].blockers] == [True])
        reply = stack.arm()
        assert not reply.success and "allow_sim_checkpoint:=true" in reply.message
        assert stack.commands == [] and not any(status.armed for status in stack.statuses)

        tracker = stack.run_program("tracker", *stack.table["tracker"]["arguments"], "-p", "run.sim:=true")
        assert tracker.returncode == 2 and "outside /sim" in tracker.stderr


def test_a_queued_task_waits_for_arming_and_takes_the_other_route(launch):
    with launch(task=TASK, spec=RIGHT_LEFT, allow_sim_checkpoint="true") as stack:
        stack.switch_robot_on()
        stack.until(lambda: "Waiting for arming (call /logic_vla/arm with true)." in stack.log("prompt"))
        stack.watch(10)
        assert stack.commands == [] and not stack.statuses[-1].armed

        assert stack.arm().success
        stack.until(lambda: "Outcome" in stack.log("prompt"))
        assert "Outcome: completed. The task ran to its end. Verdict: satisfied" in stack.log("prompt")
        assert stack.sides() == ("right", "left", True)


def test_a_stock_openpi_server_drives_under_the_monitor(launch, stock_server):
    openpi = {"instructions": ["Go ahead."], "actions": ["x", "y"], "relative": True}
    with launch(sections={"openpi": openpi}, sim="true", server=f"ws://127.0.0.1:{stock_server.port}") as stack:
        stack.until(lambda: "Waiting for a task." in stack.log("prompt"))
        assert stack.wait(stack.send("Go ahead.", "speed < 1").get_result_async()).result.outcome == "refused"
        result = stack.wait(stack.send("Go ahead.", "G[0,30](x < 0.5)").get_result_async()).result
        stack.watch(10)
        assert (result.outcome, result.verdict) == ("violated", "violated") and "only monitored" in stack.log("prompt")
        assert 0.45 < stack.poses[-1].pose.pose.position.x < 1.0
