# The paper's experiment on the HSR, for `logic-vla trials`. Copy this file for your own; docs/trials.md explains it.
format_version: 1

task: Navigate to the cabinets.
# Retained trials of each formula. An excluded trial is run again.
trials: 15
# Whether the instruction was carried out: a formula over the trace, or `operator` to be asked.
success: "F[0,30](x > 4.6)"
# Or continue.
on_violation: stop

start:
  x: 0.0
  y: 0.0
  yaw: 0.0
  within_m: 0.3
  within_rad: 0.25

# The paper does not print its eleven formulas; these are a reconstruction.
formulas:
  - "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y > 0)"
  - "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0)"
  - "G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y > 0)"
  - "G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y < 0)"
  - "G[0,30](1.3 < x < 1.9 -> y > 0)"
  - "G[0,30](1.3 < x < 1.9 -> y < 0)"
  - "G[0,30](3.2 < x < 3.6 -> y > 0)"
  - "G[0,30](3.2 < x < 3.6 -> y < 0)"
  - "F[0,22](x > 4.6)"
  - "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y > 0) and F[0,22](x > 4.6)"
  - "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0) and F[0,22](x > 4.6)"
