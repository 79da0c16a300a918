# Fine-tunes the published pi0.5 for the drone, on a 24 GB GPU, with warehouse.yaml's formulas. See docs/pi05.md.
# To train on recorded flights instead, add a `dataset`, and set demos, rollouts and preference.clearance_weight to null.
extends: warehouse

interface: {image_size: 224}
model: null
pretrained:
  weights: lerobot/pi05_base
  tokenizer: google/paligemma-3b-pt-224
  ranks: {backbone: 16, expert: 32}
demos: {count: 3000, other_layouts: 300, count_per_other_layout: 4}
held_out_share: 0.03

base:
  {steps: 8000, batch: 32, micro_batch: 8, noise_draws: 4, destination_weight: 0, optimiser: adamw, learning_rate: 0.0001}
rollouts: {count: 1000}
bank: {size: 20000}
sft: {steps: 12000, batch: 32, micro_batch: 8, noise_draws: 4, optimiser: adamw, learning_rate: 0.0001}
# The flow loss is a mean over 32 dimensions, of which 8 are used, so beta is four times nano's.
preference: {batch: 8, micro_batch: 2, beta: 40, anchor_weight: 16, learning_rate: 0.00002}
smooth: {batch: 32, micro_batch: 8, weight: 0.0125, learning_rate: 0.00002}
