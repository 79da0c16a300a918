"""The report of a rollout: one HTML file that needs no other, and its map as routes.png."""

import base64
import io
import textwrap
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import cv2
import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from logic_vla import stl
from logic_vla.data.atomic import replacing
from logic_vla.data.floor_plan import FloorPlan, Footprint
from logic_vla.data.poses import pose_signals
from logic_vla.data.runs import Rollout, episode_folder
from logic_vla.report.robustness import VERDICT_COLOURS, draw_bounds

MOST_IN_DETAIL = 12
_MOST_FRAMES = 14
_MOST_LABELLED = 10  # matplotlib has that many colours


def write_report(out: Path, floor_plan: FloorPlan, regions: stl.Regions, rollouts: Sequence[Rollout]) -> Path:
    """Every episode gets a row and a path. Failures come first among the few that also get plots and frames."""
    groups = list(dict.fromkeys(run.result.spec for run in rollouts))
    colours = {spec: f"C{index}" for index, spec in enumerate(groups)}
    routes = _png(_routes_figure(floor_plan, rollouts, colours))
    detailed = sorted(sorted(range(len(rollouts)), key=lambda index: rollouts[index].result.passed)[:MOST_IN_DETAIL])
    template = files("logic_vla.report").joinpath("rollouts.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        results={episode_folder(out, index).name: run.result for index, run in enumerate(rollouts)},
        routes=_data_url(routes),
        details={
            episode_folder(out, index).name: _detail(floor_plan, regions, rollouts[index], colours)
            for index in detailed
        },
        verdict_colours=VERDICT_COLOURS,
    )
    for name, content in ("routes.png", routes), ("report.html", page.encode()):
        with replacing(out / name) as draft:
            draft.write_bytes(content)
    return out / "report.html"


def _routes_figure(floor_plan: FloorPlan, rollouts: Sequence[Rollout], colours: dict[str | None, str]) -> Figure:
    labelled = list(colours)[:_MOST_LABELLED]
    figure = Figure(figsize=(9, 4.6 + 0.22 * len(labelled)), layout="constrained")
    axes = figure.subplots()
    _draw_floor(axes, floor_plan)
    lines = {run.result.spec: _draw_path(axes, run, colours[run.result.spec]) for run in rollouts}
    labels = [_shortened(spec or "no formula: the STL-blind base") for spec in labelled]
    legend = figure.legend([lines[spec] for spec in labelled], labels, loc="outside lower center", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _detail(
    floor_plan: FloorPlan, regions: stl.Regions, run: Rollout, colours: dict[str | None, str]
) -> dict[str, object]:
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    floor = figure.add_subplot(1, 2, 1)
    _draw_floor(floor, floor_plan)
    _draw_path(floor, run, colours[run.result.spec])
    if run.result.spec is not None:
        bounds = figure.add_subplot(1, 2, 2)
        seen = np.column_stack([run.online_lower, run.online_upper])
        bounds.step(run.times_s, seen, where="post", color="black", linewidth=0.6, label=["as the robot saw it", "_"])
        draw_bounds(bounds, stl.parse(run.result.spec, regions), pose_signals(run.true_poses), float(run.times_s[1]))
    frames = run.frames[:: -(-len(run.frames) // _MOST_FRAMES)]
    return {
        "plots": _data_url(_png(figure)),
        "frames": [
            (frame.time_s, _data_url(cv2.imencode(".png", frame.image_rgb[..., ::-1])[1].tobytes())) for frame in frames
        ],
    }


def _draw_floor(axes: Axes, floor_plan: FloorPlan) -> None:
    def draw(footprint: Footprint, colour: str) -> None:
        (left, right), (bottom, top) = footprint.x, footprint.y
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, color=colour, linewidth=0))
        upright = 90 if top - bottom > 2 * (right - left) else 0
        middle = (left + right) / 2, (bottom + top) / 2
        axes.text(*middle, footprint.name, ha="center", va="center", rotation=upright, fontsize="small")

    draw(floor_plan.goal, "#dafbe1")
    for obstacle in floor_plan.obstacles:
        draw(obstacle, "#d0d7de")
    axes.set(xlim=floor_plan.floor.x, ylim=floor_plan.floor.y, aspect="equal", xlabel="x (m)", ylabel="y (m)")


def _draw_path(axes: Axes, run: Rollout, colour: str) -> Line2D:
    """It ends in a dot if the episode passed, and in a cross if not."""
    x, y = run.true_poses[:, :2].T
    axes.plot(x[-1], y[-1], "o" if run.result.passed else "X", color=colour, markersize=5 if run.result.passed else 9)
    return axes.plot(x, y, color=colour, linewidth=1.8, alpha=0.85)[0]


def _shortened(text: str) -> str:
    return textwrap.shorten(text, 105, placeholder=" ...")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
