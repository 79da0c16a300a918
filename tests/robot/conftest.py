import numpy as np
import pytest

from logic_vla.runtime.admission import admit
from logic_vla.runtime.card import FormulaExperience, PolicyCard
from logic_vla.runtime.proposal import Proposal
from logic_vla.runtime.selection import Selection
from logic_vla_sim.episode import episode_steps
from logic_vla_sim.scenes import get_scene

LAB = get_scene("lab")

CARD = PolicyCard(
    scene="lab",
    trained_in_simulation=True,
    instructions=("Navigate to the cabinets.",),
    frame="the lab's",
    camera="the head's",
    image_size=32,
    period_s=0.1,
    chunk_length=30,
    lookahead_stride=10,
    duration_s=30.0,
    formulas=FormulaExperience(
        operators=("always", "eventually", "and", "or", "<", ">"),
        thresholds={"x": (0.0, 5.0), "y": (-1.0, 1.0)},
        latest_bound_s=30.0,
    ),
)


class FakePolicy:
    """Ignores the image and the formula: its waypoints lie on one timed route, left of the table and the box."""

    def __init__(self):
        self.card = CARD
        self.asked = []
        self.route = {0: (0, 0), 4: (0.9, 0.8), 14: (4.0, 0.8), 17.5: (4.9, 0.3)}  # seconds: (x, y)
        self.jitter_m = 0.0
        self.spoil = lambda observation, waypoints: waypoints
        self._rng = np.random.default_rng(0)

    def on_route(self, times_s):
        x, y = (np.interp(times_s, list(self.route), axis) for axis in zip(*self.route.values(), strict=True))
        return np.stack([x, y, 0 * x, 0 * x], axis=-1)

    def propose(self, observation, candidates=1):
        admit(self.card, observation.task, observation.spec, observation.regions)
        self.asked.append(observation)
        waypoints = self.on_route(observation.time_s + 0.1 * np.arange(1, 31))
        waypoints[:, :2] += self._rng.normal(0, self.jitter_m, (30, 2))
        chunks = np.repeat(self.spoil(observation, waypoints)[None], candidates, axis=0)
        lookahead = self.on_route(observation.time_s + np.arange(1, 31))
        return Proposal(chunks, np.repeat(lookahead[None], candidates, axis=0))


@pytest.fixture
def policy():
    return FakePolicy()


@pytest.fixture
def run(policy):
    def run(spec, scene=LAB, latency_s=0.3, **options):
        rng, options = np.random.default_rng(1), {"selection": Selection(candidates=1), **options}
        steps = episode_steps(scene, policy.card, LAB.tasks[0], spec, rng=rng, latency_s=latency_s, **options)
        try:
            observation = next(steps)
            while True:
                observation = steps.send(policy.propose(observation))
        except StopIteration as end:
            return end.value

    return run


@pytest.fixture
def card():
    return CARD
