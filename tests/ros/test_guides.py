"""The guides that need ROS, in an empty folder. No registry has the `ros2` command, so `follow` plays its part."""

import json
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from std_srvs.srv import SetBool

from logic_vla.data.shipped import shipped_checkpoint


@pytest.fixture
def follow(launch, tmp_path, monkeypatch):
    """Yields what each command answers."""
    monkeypatch.chdir(tmp_path)

    def follow(commands):
        stack = None
        for command in commands:
            match shlex.split(command):
                case ["ros2", "launch", "logic_vla", file, *pairs]:
                    launched.close()
                    arguments = dict(pair.split(":=", 1) for pair in pairs)
                    stack = launched.enter_context(launch(file.removesuffix(".launch.py"), **arguments))
                    yield come_up(stack, arguments)
                case ["ros2", "service", "call", name, "std_srvs/srv/SetBool", fields]:
                    yield stack.call(SetBool, name.removeprefix(f"{stack.prefix}/logic_vla/"), **yaml.safe_load(fields))
                case ["ros2", "action", "send_goal", name, "logic_vla/action/RunTask", fields]:
                    assert name == f"{stack.prefix}/logic_vla/run_task"
                    yield stack.wait(stack.send(**yaml.safe_load(fields)).get_result_async()).result
                case ["logic-vla", *_]:
                    yield subprocess.run(command, shell=True, env=stack.environment(), capture_output=True, text=True)
                case _:
                    pytest.fail(f"This test cannot run: {command}")

    with ExitStack() as launched:
        yield follow


def come_up(stack, arguments):
    if "scripted" in arguments:
        return stack.processes.pop("scripted_driver").wait(200)
    if "sim" not in arguments:
        stack.switch_robot_on()
    stack.until(lambda: any(f"Waiting for {what}" in stack.log("prompt") for what in ("a task.", "arming (call")))
    return None


def test_launch_on_the_hsr(guide, follow, tmp_path):
    """The shipped policy stands in for a fine-tuned one, with tasks of 2 s."""
    manifest = shutil.copytree(shipped_checkpoint("lab"), tmp_path / "runs" / "hsr" / "checkpoint") / "policy.json"
    fields = json.loads(manifest.read_text())
    fields["card"] |= {"duration_s": 2, "trained_in_simulation": False}
    manifest.write_text(json.dumps(fields))
    smaller = {"[0,30]": "[0,2]", "sim:=true": f"sim:=true checkpoint:={manifest.parent}", "doctor": "doctor --json"}
    _, simulated, _, _, doctor, armed, real = follow(guide("hsr", smaller))
    assert {(result.outcome, result.verdict) for result in (simulated, real)} == {("completed", "satisfied")}
    timed = "rate", "clock"  # these depend on how busy the machine is
    findings = [found for found in json.loads(doctor.stdout)["findings"] if found["check"] not in timed]
    assert armed.success and [found for found in findings if found["status"] == "fail"] == []


def test_record_demos(guide, follow):
    status, bank = follow(guide("record", {"scripted:=120": "scripted:=1"}))
    assert (status, bank.returncode) == (0, 0), bank.stderr
    assert "Your formulas that lack demos: 11 of 11." in bank.stdout
