"""The flat scenes as Gymnasium environments, which logic_vla_sim.environment registers."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from logic_vla import ltl
from logic_vla.errors import InputError, choices_hint
from logic_vla.ltl.missions import read_mission
from logic_vla.ltl.table import Mission
from logic_vla_sim.missions.episodes import WORLDS, Episodes
from logic_vla_sim.missions.tasks import draw_missions
from logic_vla_sim.missions.world import EPISODE_STEPS, IMAGE_PIXELS

Info = dict[str, Any]

_ONLY = np.zeros(1, np.intp)


class MissionEnv(gymnasium.Env[Any, Any]):
    """The observation is the picture. The mission is in the first `info`, as text; the true symbols are in none."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self,
        scene: str,
        formula: str | None = None,
        tasks: str = "ordered",
        steps: int = EPISODE_STEPS,
        render_mode: str | None = None,
    ) -> None:
        """Each episode draws a mission from the set `tasks`, unless `formula` gives one."""
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"The only render_mode is 'rgb_array', not {render_mode!r}.")
        self.render_mode, self.symbols, self._scene, self._steps = render_mode, WORLDS[scene].symbols, scene, steps
        self._options: dict[str, Any] = {"formula": formula, "tasks": tasks}
        self._mission(0, **self._options)  # refuses bad options now
        self._episodes: Episodes | None = None
        self._is_running = False
        self.action_space = WORLDS[scene].action_space()
        self.observation_space = spaces.Box(0, 255, (IMAGE_PIXELS, IMAGE_PIXELS, 3), np.uint8)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        """`options` may give another `formula` or `tasks`, for this episode only."""
        super().reset(seed=seed)
        self._is_running = False
        for name in (options or {}).keys() - self._options.keys():
            raise InputError(f"There is no option {name!r}. {choices_hint(name, self._options)}")
        mission = self._mission(int(self.np_random.integers(2**63)), **self._options | (options or {}))
        self._episodes, self._is_running = Episodes(self._scene, 1, len(mission), self._steps), True
        self._episodes.begin(_ONLY, [mission], self.np_random)
        return self._episodes.world.images(_ONLY)[0], {"formula": str(ltl.all_of(mission))}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if self._episodes is None or not self._is_running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        space = self.action_space
        is_velocity = isinstance(space, spaces.Box) and np.shape(action) == space.shape and np.isfinite(action).all()
        if not is_velocity and not (isinstance(space, spaces.Discrete) and space.contains(action)):
            raise InputError(f"An action is one of {space}, not {action!r}.")
        (reward,), (ended,) = self._episodes.step(_ONLY, np.asarray(action)[None])
        self._is_running, info = not ended, {"is_success": bool(reward == 1)} if ended else {}
        return self._episodes.world.images(_ONLY)[0], float(reward), bool(reward), bool(ended and not reward), info

    def render(self) -> Any:
        return self._episodes.world.images(_ONLY)[0] if self.render_mode and self._episodes else None

    def _mission(self, seed: int, formula: str | None, tasks: str) -> Mission:
        if formula is not None:
            return read_mission(formula, self.symbols)
        return draw_missions(self._scene, tasks, self.symbols, 1, seed)[0]
