# The shipped grounder for the drone's camera. docs/missions.md explains each part.
format_version: 1
scene: warehouse
seed: 0

image_size: 32
confidence: 0.9
layouts: 40
flights_per_target: 4
episodes: 8000
grounder: {steps: 2000, batch: 24, learning_rate: 0.003}
