"""Tables 1 and 2 of the LTL grounding paper, for the shipped agents, as the Markdown of docs/missions.md."""

import torch
import typer

from logic_vla.data.shipped import agent_folder
from logic_vla.policy.missions.storage import load_agent
from logic_vla_sim.missions.episodes import WORLDS
from logic_vla_sim.missions.scoring import play_missions
from logic_vla_sim.missions.tasks import TASK_SETS, draw_missions

STEP_LIMITS = 75, 150


def main(episodes: int = 1000, seed: int = 2027) -> None:
    torch.set_num_threads(1)
    for scene, world in WORLDS.items():
        print(f"\n| {scene} | `subgoals` | `paper` | `known` | Grounder accuracy |\n|---|---|---|---|---|")
        for name, tasks in TASK_SETS[scene].items():
            missions, cells, accuracies = draw_missions(scene, name, world.symbols, episodes, seed), [], []
            for method in "subgoals", f"paper-{tasks.grammar}", f"known-{tasks.grammar}":
                agent = load_agent(agent_folder(scene, method), scene, world.symbols)
                outcomes = play_missions(agent, missions, seed, max(STEP_LIMITS))
                short, long = map(outcomes.score, STEP_LIMITS)
                cells.append(f"{short.total_return:.3f} / {long.total_return:.3f} ({long.discounted_return:.3f})")
                accuracies += [] if long.grounder_accuracy is None else [f"{long.grounder_accuracy:.2%}"]
            print(f"| `{name}` | {' | '.join(cells)} | {', '.join(accuracies)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
