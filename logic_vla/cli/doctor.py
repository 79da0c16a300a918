"""logic-vla doctor"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logic_vla.cli.options import HSR, AsJson, ConfigOption, RegionsPath
from logic_vla.errors import InputError

if TYPE_CHECKING:
    from logic_vla.data.poses import Floats
    from logic_vla.nodes.config import RobotConfig
    from logic_vla.report.findings import Finding


def doctor(
    config: ConfigOption = HSR,
    sim: Annotated[bool, typer.Option("--sim", help="Check the robot of a launch with sim:=true.")] = False,
    server: Annotated[str | None, typer.Option(help="ws://HOST:PORT of a running policy server, to time.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="Or a checkpoint folder. Default: the shipped one.")] = None,
    allow_sim_checkpoint: Annotated[
        bool, typer.Option("--allow-sim-checkpoint", help="Accept one trained only in simulation, as the launch can.")
    ] = False,
    task: Annotated[str | None, typer.Option(help="An instruction that the policy should know.")] = None,
    spec: Annotated[str | None, typer.Option(help="A formula that it should take.")] = None,
    regions: RegionsPath = None,
    listen: Annotated[float, typer.Option(help="Seconds to listen to the topics, from 1 to 600.")] = 2.0,
    as_json: AsJson = False,
) -> None:
    """Check a robot's topics and its policy before a launch. Moves nothing. Exits with 1 if a check fails."""
    from logic_vla.data.regions import read_regions
    from logic_vla.data.shipped import checkpoint_folder
    from logic_vla.nodes.config import read_config
    from logic_vla.nodes.policy_checks import PolicyCheck
    from logic_vla.report.findings import finding_lines

    if server and checkpoint:
        raise InputError("Give --server or --checkpoint. A server has chosen its checkpoint.")
    if not 1 <= listen <= 600:
        raise InputError(f"--listen takes from 1 to 600 seconds, not {listen:g}.")
    named, robot = read_regions(regions) if regions else {}, read_config(config)
    if sim:
        robot = robot.model_copy(update={"topics": robot.topics.simulated()})
    findings, pose = _ros_findings(robot, sim, listen)
    check = PolicyCheck(robot, sim, allow_sim_checkpoint, pose, task, spec, named)
    scene = "warehouse" if robot.limits.max_climb_mps else "lab"
    findings += check.of_server(server) if server else check.of_checkpoint(checkpoint_folder(checkpoint, scene))

    passed = all(finding.status != "fail" for finding in findings)
    report = {"format_version": 1, "passed": passed, "findings": list(map(asdict, findings))}
    print(json.dumps(report) if as_json else "\n".join(finding_lines(findings)))
    raise typer.Exit(0 if passed else 1)


def _ros_findings(robot: "RobotConfig", sim: bool, listen_s: float) -> "tuple[list[Finding], Floats | None]":
    """With the robot's pose, if it was heard."""
    from logic_vla.nodes.sourcing import NoRos, needs_ros
    from logic_vla.nodes.topic_checks import topic_findings
    from logic_vla.report.findings import Finding

    try:
        with needs_ros():
            from logic_vla.nodes.surveyor import take_survey
    except NoRos as error:
        return [Finding("fail", "ROS", "install", error.cause, error.remedy)], None
    survey = take_survey(robot, sim, listen_s)
    installed = Finding("ok", "ROS", "install", "rclpy and this package's messages are there")
    return [installed, *topic_findings(survey, robot, sim)], survey.topics[0].pose
