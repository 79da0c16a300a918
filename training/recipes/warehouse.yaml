# The shipped warehouse checkpoint and the paper's comparisons, from nothing. docs/training.md explains each part.
format_version: 1
scene: warehouse
seed: 0

interface: {image_size: 64, period_s: 0.1, chunk_length: 30}
model: {width: 96, layers: 3, vision_width: 96, vision_layers: 2, formula_words: true}
demos: {count: 12000, frame_share: 0.06, other_layouts: 1800, count_per_other_layout: 6}

base: {steps: 7000, batch: 96, noise_draws: 1, start_weight: 2, destination_weight: 0.5, optimiser: muon, learning_rate: 0.003}
rollouts: {count: 2400}

adapter:
  ranks: {backbone: 16, expert: 32}
  encoder: {width: 128, tokens: 4, regions: true}
encoder: {steps: 2500, batch: 128, demos_per_step: 12, robustness_scale: 1.0, optimiser: muon, learning_rate: 0.002}
sft: {steps: 6500, batch: 96, noise_draws: 1, start_weight: 2, optimiser: muon, learning_rate: 0.003}
preference:
  {steps: 1000, batch: 16, windows: 3, noise_draws: 1, start_weight: 2, beta: 10, anchor_weight: 4, learning_rate: 0.0003,
   clearance_weight: 40, clearance_m: 0.9}
smooth: {steps: 500, batch: 48, noise_draws: 1, start_weight: 2, weight: 0.05, learning_rate: 0.0003}

bank:
  size: 40000
  least_demos: 1
  least_margin: 0.15
  ample_margin: 1.5
  clear_share: 0.3
  easy_share: 0.25
  start_gap_m: 0.5
  families:
    position:
      weight: 4
      held_out: [FG(p) and GF(p), G(p) or FGF(p), (F(p) or GFG(p)) and G(p)]
      templates: [
        F(p), G(p), FG(p), GF(p), FGF(p), GFG(p),
        F(p and p), G(p and p), FG(p and p), GF(p and p), FGF(p and p), GFG(p and p),
        F(p or p), G(p or p), FG(p or p), GF(p or p), FGF(p or p), GFG(p or p),
        F(p) and F(p), F(p) and G(p), F(p) and FG(p), F(p) and GF(p),
        F(p) and FGF(p), F(p) and GFG(p), G(p) and G(p), G(p) and FG(p),
        G(p) and GF(p), G(p) and FGF(p), G(p) and GFG(p), FG(p) and FG(p),
        FG(p) and FGF(p), FG(p) and GFG(p), GF(p) and GF(p),
        GF(p) and FGF(p), GF(p) and GFG(p), FGF(p) and FGF(p), FGF(p) and GFG(p),
        GFG(p) and GFG(p),
        F(p) or F(p), F(p) or G(p), F(p) or FG(p), F(p) or GF(p),
        F(p) or FGF(p), F(p) or GFG(p), G(p) or G(p), G(p) or FG(p),
        G(p) or GF(p), G(p) or GFG(p), FG(p) or FG(p),
        FG(p) or GF(p), FG(p) or FGF(p), FG(p) or GFG(p), GF(p) or GF(p),
        GF(p) or FGF(p), GF(p) or GFG(p), FGF(p) or FGF(p), FGF(p) or GFG(p),
        GFG(p) or GFG(p),
        (F(p) and G(p)) or GF(p), (F(p) and FG(p)) or FGF(p), (F(p) and GF(p)) or GFG(p),
        (F(p) and FGF(p)) or F(p), (F(p) and GFG(p)) or G(p), (G(p) and FG(p)) or FG(p),
        (G(p) and GF(p)) or GF(p), (G(p) and FGF(p)) or FGF(p), (G(p) and GFG(p)) or GFG(p),
        (FG(p) and FG(p)) or F(p), (FG(p) and FGF(p)) or G(p), (FG(p) and GFG(p)) or FG(p),
        (GF(p) and FGF(p)) or GF(p), (GF(p) and GFG(p)) or FGF(p), (FGF(p) and GFG(p)) or GFG(p),
        (F(p) or G(p)) and GF(p), (F(p) or FG(p)) and FGF(p), (F(p) or GF(p)) and GFG(p),
        (F(p) or FGF(p)) and F(p), (G(p) or FG(p)) and FG(p),
        (G(p) or GF(p)) and GF(p), (G(p) or G(p)) and FGF(p), (G(p) or GFG(p)) and GFG(p),
        (FG(p) or GF(p)) and F(p), (FG(p) or FGF(p)) and G(p), (FG(p) or GFG(p)) and FG(p),
        (GF(p) or FGF(p)) and GF(p), (GF(p) or GFG(p)) and FGF(p), (FGF(p) or GFG(p)) and GFG(p),
      ]
    regions:
      weight: 1
      templates: [
        G(d), G(d), F(d), FG(d), GF(d), G(d) and G(d), G(d) and G(p), G(d) and F(p), F(d) and G(p), G(d) or F(p),
        G(i), F(i), G(inside(corridor) < 0), F(inside(corridor) > 0), G(inside(corridor) > 0 -> p),
        p U p, d U p, p U d, (p U p) and G(p), G(p -> p), G(p -> d), G(d -> p), G(p -> F(p)), G(p -> p) and F(p),
      ]
