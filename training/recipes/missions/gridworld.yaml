# The gridworld's shipped agents, but for paper-ordered. docs/missions.md explains each part.
format_version: 1
scene: gridworld
seed: 0

size: {sector_width: 64, width: 32}
confidence: 0.9
grounder: {frames: 600000, buffer: 2048, new_episodes: 64, steps: 12, batch: 32, learning_rate: 0.01}

subgoals:
  {frames: 5000000, copies: 256, steps: 32, epochs: 2, batch: 512, optimiser: muon, learning_rate: 0.003,
   discount: 0.94, gae_lambda: 0.9}
bootcamp:
  {frames: 150000, copies: 256, steps: 8, epochs: 2, batch: 256, optimiser: muon, learning_rate: 0.002,
   discount: 0.9, gae_lambda: 0.5}
progression:
  {frames: 1500000, copies: 256, steps: 32, epochs: 2, batch: 512, optimiser: muon, learning_rate: 0.003,
   discount: 0.94, gae_lambda: 0.9}
