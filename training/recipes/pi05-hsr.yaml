# Fine-tunes the published pi0.5 on your own recorded demos, on a 24 GB GPU. docs/pi05.md explains each part.
format_version: 1
scene: lab
seed: 0

interface: {image_size: 224, period_s: 0.1, chunk_length: 30}
pretrained:
  weights: lerobot/pi05_base
  tokenizer: google/paligemma-3b-pt-224
  ranks: {backbone: 16, expert: 32}
dataset: {path: datasets/hsr, recorded_in: reality, frame_share: 0.5}
held_out_share: 0.05

base: {steps: 4000, batch: 32, micro_batch: 8, noise_draws: 4, start_weight: 3, learning_rate: 0.0001}

adapter:
  ranks: {backbone: 16, expert: 32}
  encoder: {width: 128, tokens: 4}
encoder: {steps: 3000, batch: 128, demos_per_step: 32, robustness_scale: 0.3, optimiser: muon, learning_rate: 0.002}
sft: {steps: 6000, batch: 32, micro_batch: 8, noise_draws: 4, start_weight: 3, learning_rate: 0.0001}
# The flow loss is a mean over 32 dimensions, of which 8 are used, so beta is four times nano's.
preference:
  {steps: 1000, batch: 8, micro_batch: 2, windows: 3, noise_draws: 1, start_weight: 3, beta: 40, anchor_weight: 16,
   learning_rate: 0.00002}

# Thresholds and windows come from the demos, so the templates suit any room.
bank:
  size: 4000
  least_demos: 3
  least_margin: 0.08
  ample_margin: 0.25
  families:
    route:
      templates: [
        G(p), F(p), FG(p), G(p -> p), G(p -> p), G(p or p), G(p or p or p), G(p or p or p), F(p and p), p U p,
        G(p) and F(p), G(p -> p) and F(p), G(p -> p) and G(p -> p), G(p or p or p) and F(p),
        G(p or p or p) and G(p or p or p), G(p) or F(p),
      ]
