# FlatWorld's shipped agents, one for each --method. docs/missions.md explains each part.
format_version: 1
scene: flatworld
seed: 0

size: {sector_width: 16, width: 24}
confidence: 0.99
grounder: {frames: 1000000, buffer: 8192, new_episodes: 128, steps: 12, batch: 32, learning_rate: 0.01}

subgoals:
  {frames: 3000000, copies: 256, steps: 32, epochs: 2, batch: 512, optimiser: muon, learning_rate: 0.003,
   discount: 0.98, gae_lambda: 0.9}
bootcamp:
  {frames: 100000, copies: 256, steps: 8, epochs: 2, batch: 256, optimiser: muon, learning_rate: 0.002,
   discount: 0.9, gae_lambda: 0.5}
progression:
  {frames: 1200000, copies: 256, steps: 32, epochs: 2, batch: 512, optimiser: muon, learning_rate: 0.003,
   discount: 0.98, gae_lambda: 0.9}
