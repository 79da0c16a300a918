# The gridworld's paper-ordered agent. Its tasks never fail, so its grounder learns from rare successes, and takes longer.
format_version: 1
extends: gridworld

grounder: {frames: 1000000, steps: 24}
progression: {frames: 2500000}
