"""Time for one chunk from the shipped lab policy on one thread: called in this process, and through the server."""

import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import torch
from timing import best_of, duration, print_table

from logic_vla.data.shipped import shipped_checkpoint
from logic_vla.policy.inference import load_policy
from logic_vla.runtime.proposal import Observation, Policy
from logic_vla.serving.client import RemotePolicy

_SPEC = "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0) and F[0,22](x > 4.6)"


def row(policies: list[Policy], height: int, width: int, candidates: int) -> list[str]:
    image = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    observation = Observation(image, np.zeros(4), 0.0, policies[0].card.instructions[0], _SPEC)
    times = [best_of(lambda policy=policy: policy.propose(observation, candidates))[0] for policy in policies]
    return [f"{width}x{height}", str(candidates), *map(duration, times)]


def main() -> None:
    torch.set_num_threads(1)
    command, environment = [sys.executable, "-m", "logic_vla.cli", "serve", "--port=0"], {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            with closing(RemotePolicy(server.stdout.readline().split()[-1])) as remote:
                policies = [load_policy(shipped_checkpoint("lab")), remote]
                cases = [(64, 64, 1), (480, 640, 1), (1080, 1920, 1), (64, 64, 16), (64, 64, 64)]
                header = ["Image", "Candidates", "In process", "Through the server"]
                print_table("One chunk", header, (row(policies, *case) for case in cases))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
