"""The scenes as Gymnasium environments. Importing this registers Lab, Warehouse, GridWorld and FlatWorld."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from logic_vla import stl
from logic_vla.data.images import letterbox
from logic_vla.data.poses import Floats, pose_signals, wrap_angle
from logic_vla.errors import InputError, choices_hint
from logic_vla.runtime.tracker import CONTROL_PERIOD_S
from logic_vla_sim.scenes import Scene, get_scene
from logic_vla_sim.simulator import Simulator

Observation = dict[str, Any]
Info = dict[str, Any]

_POSE_BOUNDS = np.array([100, 100, 100, np.pi], np.float32)  # far beyond any scene's walls
_MISSION_ENV = "logic_vla_sim.missions.environment:MissionEnv"


class SceneEnv(gymnasium.Env[Observation, NDArray[np.float32]]):
    """An action is the velocity (forward, left, up, yaw rate) for one control period, as shares of `full_speed`.

    An episode ends at the scene's duration or at a collision. Both terminate it, since the time is observed. Only the
    last step is rewarded: 1 if the task is done and the formula, if there is one, is satisfied.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / CONTROL_PERIOD_S)}

    def __init__(
        self,
        scene: str,
        layout: int | None = 0,
        task: str | None = None,
        formula: str | None = None,
        image_size: int = 128,
        render_mode: str | None = None,
    ) -> None:
        """Each episode draws a benchmark layout if `layout` is None, and one of the scene's tasks if `task` is."""
        if image_size < 1:
            raise InputError(f"image_size must be at least 1, not {image_size}.")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"The only render_mode is 'rgb_array', not {render_mode!r}.")
        self.render_mode, self._image_size = render_mode, image_size
        self._options: dict[str, Any] = {"layout": layout, "task": task, "formula": formula}
        self._scene = get_scene(scene, layout or 0)
        _require_task(self._scene, task)
        _checked_formula(self._scene, formula)
        self._simulator: Simulator | None = None
        self._is_running = False

        limits = self._scene.limits
        self.full_speed = np.array([*[limits.max_speed_mps] * 2, limits.max_climb_mps, limits.max_yaw_rate_radps])
        self.action_space = spaces.Box(-1, 1, (4,), np.float32)
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (image_size, image_size, 3), np.uint8),
            pose=spaces.Box(-_POSE_BOUNDS, _POSE_BOUNDS),
            time=spaces.Box(0, self._scene.duration_s, (1,), np.float32),
            task=spaces.Discrete(len(self._scene.tasks)),
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        """`options` may give another `layout`, `task` or `formula`, for this episode only."""
        super().reset(seed=seed)
        self._is_running = False
        for name in (options or {}).keys() - self._options.keys():
            raise InputError(f"There is no option {name!r}. {choices_hint(name, self._options)}")
        chosen, rng = self._options | (options or {}), self.np_random
        layout = int(rng.integers(self._scene.benchmark_layouts)) if chosen["layout"] is None else chosen["layout"]
        scene = self._scene = get_scene(self._scene.name, layout)
        _require_task(scene, chosen["task"])
        self._task = chosen["task"] or scene.tasks[rng.integers(len(scene.tasks))]
        self._formula = _checked_formula(scene, chosen["formula"])
        simulator = self._simulator = scene.make_simulator()
        simulator.reset(self._task, rng)
        self._true_poses, self._is_running = [simulator.true_pose()], True
        return self._observe(simulator), {"layout": layout, "task": self._task}

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, Info]:
        simulator = self._simulator
        if simulator is None or not self._is_running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        if np.shape(action) != (4,) or not np.isfinite(action).all():
            raise InputError(f"An action is four finite numbers (forward, left, up, yaw rate), not {action!r}.")
        simulator.step(np.clip(action, -1, 1) * self.full_speed, CONTROL_PERIOD_S)
        self._true_poses.append(simulator.true_pose())
        out_of_time = len(self._true_poses) > round(self._scene.duration_s / CONTROL_PERIOD_S)
        if not out_of_time and not simulator.bumper_pressed():
            return self._observe(simulator), 0.0, False, False, {}

        self._is_running = False
        info: Info = {"task_success": simulator.task_success(), "collided": simulator.bumper_pressed()}
        if self._formula is not None:
            info |= _judge(self._formula, self._true_poses, finished=out_of_time)._asdict()
        info["is_success"] = info["task_success"] and info.get("verdict", "satisfied") == "satisfied"
        return self._observe(simulator), float(info["is_success"]), True, False, info

    def render(self) -> Any:
        return None if self.render_mode is None or self._simulator is None else self._simulator.image_rgb()

    def _observe(self, simulator: Simulator) -> Observation:
        *position, yaw = simulator.measured_pose()
        return {
            "image": letterbox(simulator.image_rgb(), self._image_size),
            "pose": np.array([*position, wrap_angle(yaw)], np.float32),
            "time": np.array([(len(self._true_poses) - 1) * CONTROL_PERIOD_S], np.float32),
            "task": np.int64(self._scene.tasks.index(self._task)),
        }


def _require_task(scene: Scene, task: str | None) -> None:
    if task is not None and task not in scene.tasks:
        raise InputError(f"The {scene.name} has no task {task!r}. {choices_hint(task, scene.tasks)}")


def _checked_formula(scene: Scene, text: str | None) -> stl.Formula | None:
    if text is None:
        return None
    formula = stl.parse(text, scene.regions)
    _judge(formula, [np.zeros(4)], finished=False)  # refuses an unknown signal now, rather than at the episode's end
    return formula


def _judge(formula: stl.Formula, poses: list[Floats], finished: bool) -> stl.Status:
    return stl.judge(formula, pose_signals(poses), CONTROL_PERIOD_S, finished=finished)


gymnasium.register("logic_vla/Lab-v0", f"{__name__}:SceneEnv", kwargs={"scene": "lab"})
gymnasium.register("logic_vla/Warehouse-v0", f"{__name__}:SceneEnv", kwargs={"scene": "warehouse"})
gymnasium.register("logic_vla/GridWorld-v0", _MISSION_ENV, kwargs={"scene": "gridworld"})
gymnasium.register("logic_vla/FlatWorld-v0", _MISSION_ENV, kwargs={"scene": "flatworld"})
