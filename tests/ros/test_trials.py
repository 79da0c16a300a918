"""`trials` and `doctor` beside a simulated stack. A stock server that drives straight ahead keeps trials short."""

import json
import signal
import subprocess
from pathlib import Path

import yaml
from ament_index_python import get_package_prefix

PROGRAM = Path(get_package_prefix("logic_vla"), "lib", "logic_vla", "logic-vla")


def start(stack, *arguments):
    environment = stack.environment()
    with (stack.folder / "command.log").open("a") as log:
        process = subprocess.Popen([PROGRAM, *arguments, "--json"], env=environment, stdout=subprocess.PIPE, stderr=log)
    stack.cleanup.callback(process.kill)
    return process


def finish(stack, process):
    stack.until(lambda: process.poll() is not None)
    return process.returncode, json.loads(process.communicate()[0] or "null")


def test_a_campaign_survives_a_kill_and_ctrl_c_and_the_doctor_passes(launch, stock_server, tmp_path):
    out, file, url = tmp_path / "out", tmp_path / "campaign.yaml", f"ws://127.0.0.1:{stock_server.port}"
    long, short = "G[0,600](x < 5)", "F[0,2](x > 0.17)"
    file.write_text(yaml.safe_dump({"task": "Go.", "trials": 2, "formulas": [long, short]}))
    openpi = {"instructions": ["Go."], "actions": ["x", "y"], "relative": True, "duration_s": 2.5}

    def samples(trial):
        trace = out / f"trial_{trial:03d}" / "trace.csv"
        return trace.read_text().count("\n") - 1 if trace.exists() else 0

    with launch(sections={"openpi": openpi}, sim="true", server=url) as stack:
        stack.until(lambda: "Waiting for a task." in stack.log("prompt"))
        doctor = start(stack, "doctor", "--sim", "--config", stack.folder / "robot.yaml", "--server", url)
        campaign = start(stack, "trials", file, "--out", out, "--sim")
        stack.until(lambda: samples(0) > 1)
        campaign.kill()
        stack.until(lambda: "Outcome: cancelled" in stack.log("prompt"))

        campaign = start(stack, "trials", file, "--out", out, "--sim")
        stack.until(lambda: samples(2) > 1)
        campaign.send_signal(signal.SIGINT)
        status, report = finish(stack, campaign)
        assert status == 130 and "Traceback" not in stack.log("command"), stack.log("command")
        assert [trial["outcome"] for trial in report["trials"]] == ["unfinished", "completed", "cancelled"]
        assert (report["trials"][1]["verdict"], report["trials"][1]["online_verdict"]) == ("satisfied", "satisfied")
        assert samples(1) == 26 and report["retained"]["satisfied"] == 1

        findings = {(found["subject"], found["check"]): found for found in finish(stack, doctor)[1]["findings"]}
        assert findings["/sim/scan", "topic"]["text"] == "LaserScan, reliable, from /sim/logic_vla/simulator"
        assert findings["/sim/head_rgbd_sensor/rgb/image_rect_color", "data"]["text"] == "128x96, rgb8"
        timed = "rate", "clock", "latency"  # these depend on how busy the machine is
        assert all(found["status"] == "ok" for found in findings.values() if found["check"] not in timed)
