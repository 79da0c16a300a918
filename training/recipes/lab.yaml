# The shipped lab checkpoint, from nothing. docs/training.md explains each part.
format_version: 1
scene: lab
seed: 0

interface: {image_size: 64, period_s: 0.1, chunk_length: 30}
demos: {count: 5000, frame_share: 0.1}

base: {steps: 6500, batch: 48, noise_draws: 2, start_weight: 3, optimiser: muon, learning_rate: 0.003}

adapter:
  ranks: {backbone: 16, expert: 32}
  encoder: {width: 128, tokens: 4}
encoder: {steps: 3000, batch: 128, demos_per_step: 64, robustness_scale: 0.3, optimiser: muon, learning_rate: 0.002}
sft: {steps: 8000, batch: 48, noise_draws: 2, start_weight: 3, optimiser: muon, learning_rate: 0.003}

bank:
  size: 12000
  least_demos: 20
  least_margin: 0.08
  ample_margin: 0.25
  # A choice that is listed twice is drawn twice as often.
  grammar:
    formula:
      - "{route}"
      - "{route}"
      - "{route}"
      - "{route} and {deadline}"
      - "{route} and {deadline}"
      - "{route} and {timing}"
      - "{route} and {lane}"
      - "{loose}"
    loose: ["{deadline}", "{timing}", "{lane}", "{lane} and {deadline}", "{timing} and {deadline}", "{either}"]
    route: ["{table}", "{box}", "{table} and {box}", "{table} and {box}", "{table} and {box}"]
    either:
      - "{table} or {box}"
      - "({table} and {box}) or ({table} and {box})"
      - "({table} or {table}) and {box}"

    table:
      - "G[0,{end}]({at_table} -> {side})"
      - "G[0,{end}]({at_table} -> {side})"
      - "G[0,{end}]({at_table} -> {side})"
      - "G[0,{end}]({at_table} -> {side})"
      - "F[0,{end}]({at_table} and {side})"
      - "{table_otherwise}"
    table_otherwise:
      - "G[0,{end}](x < {table_far} -> {keep_to})"
      - "({keep_to}) U[0,{end}] (x > {table_far})"
      - "({at_table} -> {side}) U[0,{end}] (x > {table_far})"
    box:
      - "G[0,{end}]({at_box} -> {side})"
      - "G[0,{end}]({at_box} -> {side})"
      - "G[0,{end}]({at_box} -> {side})"
      - "G[0,{end}]({at_box} -> {side})"
      - "F[0,{end}]({at_box} and {side})"
      - "{box_otherwise}"
    box_otherwise:
      - "G[0,{end}](x > {box_near} -> {side})"
      - "({at_box} -> {side}) U[0,{end}] (x > {box_far})"
    lane:
      - "G[0,{end}]({keep_to})"
      - "G[0,{end}]({keep_to})"
      - "G[0,{end}](-{wide} < y < {wide})"
      - "F[0,{end}]({side})"
      - "G[{early},{late}]({keep_to})"
      - "G[0,{end}]({elsewhere} -> {any_y})"
      - "F[0,{end}]({elsewhere} and {any_y})"
    deadline: ["F[0,{due}](x > {goal})"]
    timing:
      - "F[0,{when}](x > {along})"
      - "G[0,{when}](x < {along})"
      - "G[0,{when}](x < {goal})"
      - "F[{early},{late}](x > {along})"
      - "G[{due},30](x > {goal})"
      - "F[0,{when}]G[0,{stay}](x > {goal})"

    side: ["y > {left}", "y < {right}", "y > {left}", "y < {right}", "y > {left}", "y < {right}", "{band}"]
    band: ["{left} < y < {wide}", "-{wide} < y < {right}", "{any_y}"]
    keep_to: ["y > -{slack}", "y < {slack}"]
    any_y: ["y > {across}", "y < {across}"]
    at_table: ["1.3 < x < 1.9", "{table_near} < x < {table_far}", "{table_near} < x < {table_far}"]
    at_box: ["3.2 < x < 3.6", "{box_near} < x < {box_far}", "{box_near} < x < {box_far}"]
    elsewhere: ["{table_far} < x < {box_near}", "{box_far} < x < {goal}", "x > {goal}"]

    left: [0, {low: -0.3, high: 1.05, step: 0.05}, {low: 0.3, high: 1.05, step: 0.05}, {low: 0.65, high: 1.05, step: 0.05}]
    right: [0, {low: -1.05, high: 0.3, step: 0.05}, {low: -1.05, high: -0.3, step: 0.05}, {low: -1.05, high: -0.65, step: 0.05}]
    wide: [{low: 0.7, high: 1.4, step: 0.05}]
    slack: [{low: 0.2, high: 1.2, step: 0.05}, {low: 0.2, high: 0.5, step: 0.05}]
    across: [{low: -1.2, high: 1.2, step: 0.05}]
    table_near: [{low: 0.8, high: 1.55, step: 0.05}]
    table_far: [{low: 1.65, high: 2.4, step: 0.05}]
    box_near: [{low: 2.7, high: 3.35, step: 0.05}]
    box_far: [{low: 3.45, high: 4.1, step: 0.05}]
    goal: [4.6, {low: 4.2, high: 4.8, step: 0.05}]
    along: [{low: 0.5, high: 4.8, step: 0.1}]
    end: [30, 30, {low: 20, high: 30, step: 1}]
    due: [{low: 19, high: 30, step: 0.5}, {low: 19, high: 24, step: 0.5}]
    when: [{low: 3, high: 27, step: 0.5}]
    stay: [1, 2, 3]
    early: [{low: 1, high: 15, step: 1}]
    late: [{low: 16, high: 30, step: 1}]
