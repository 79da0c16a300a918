# Fine-tunes the small model on your own recorded demos, on one processor core. docs/demos.md is the guide.
format_version: 1
scene: lab
seed: 0

# Only its STL-blind base is taken. Formulas are learned from your demos alone.
start_from: shipped/lab
dataset: {path: datasets/hsr, recorded_in: reality, frame_share: 1}

base: {steps: 600, batch: 48, noise_draws: 2, start_weight: 10, optimiser: muon, learning_rate: 0.001}

adapter:
  ranks: {backbone: 16, expert: 32}
  encoder: {width: 128, tokens: 4}
encoder: {steps: 1500, batch: 128, demos_per_step: 64, robustness_scale: 0.3, optimiser: muon, learning_rate: 0.002}
sft: {steps: 4000, batch: 48, noise_draws: 2, start_weight: 10, optimiser: muon, learning_rate: 0.003}

# Thresholds and windows come from the demos, so the templates suit any room. Add your own under `formulas`.
bank:
  size: 6000
  least_demos: 3
  least_margin: 0.08
  ample_margin: 0.25
  easy_share: 0.3
  families:
    route:
      weight: 3
      templates: [
        G(s -> p), G(s -> p) and G(s -> p), G(s -> p) and G(s -> p), G(s -> p) and F(p),
        G(s -> p) and G(s -> p) and F(p),
      ]
    other:
      templates: [G(p), F(p), F(p), FG(p), G(p -> p), F(p and p), p U p, G(p) and F(p), G(p) or F(p)]
