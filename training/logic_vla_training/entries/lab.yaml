# Frozen before any conditioned policy was scored. Tune on `development` alone.
format_version: 1
splits:
  # The paper does not print its eleven formulas; these are a reconstruction.
  - name: paper
    published: true
    trials: 15
    entries:
      - {task: &cabinets Navigate to the cabinets., formula: "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y > 0)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y > 0)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y < 0)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y > 0)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y < 0)"}
      - {task: *cabinets, formula: "G[0,30](3.2 < x < 3.6 -> y > 0)"}
      - {task: *cabinets, formula: "G[0,30](3.2 < x < 3.6 -> y < 0)"}
      - {task: *cabinets, formula: "F[0,22](x > 4.6)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y > 0) and F[0,22](x > 4.6)"}
      - {task: *cabinets, formula: "G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0) and F[0,22](x > 4.6)"}
  # Drawn at random. Every threshold and deadline lies off the bank's grids, and some scripted demo meets each formula.
  - name: unseen
    published: true
    trials: 15
    entries:
      - {task: *cabinets, formula: "G[0,30](1.38 < x < 2.13 -> y > 0.49)"}
      - {task: *cabinets, formula: "G[0,30](3.09 < x < 3.69 -> y > 0.79)"}
      - {task: *cabinets, formula: "G[0,30](1.24 < x < 1.92 -> y < -0.72) and G[0,30](3.11 < x < 3.64 -> y > 0.29)"}
      - {task: *cabinets, formula: "G[0,30](1.22 < x < 2.14 -> y < -0.71) and G[0,30](3.14 < x < 3.56 -> y < -0.69)"}
      - {task: *cabinets, formula: "G[0,30](1.09 < x < 2.02 -> y < -0.49) and G[0,30](3.27 < x < 3.51 -> y < -0.58)"}
      - {task: *cabinets, formula: "G[0,30](1.07 < x < 2.02 -> y < -0.44) and G[0,30](3.04 < x < 3.79 -> y < -0.56)"}
      - {task: *cabinets, formula: "G[0,30](1.31 < x < 2.09 -> y < -0.49) and F[0,25.3](x > 4.54)"}
      - {task: *cabinets, formula: "G[0,30](3.02 < x < 3.53 -> y < -0.76) and F[0,25.9](x > 4.68)"}
      - {task: *cabinets, formula: "G[0,30](1.28 < x < 2.09 -> y > 0.26) and G[0,30](3.23 < x < 3.84 -> y > 0.61) and F[0,22.9](x > 4.68)"}
      - {task: *cabinets, formula: "G[0,30](1.06 < x < 2.04 -> y < -0.56) and G[0,30](3.26 < x < 3.73 -> y > 0.79) and F[0,25.1](x > 4.54)"}
      - {task: *cabinets, formula: "G[0,30](1.07 < x < 2.09 -> y > 0.79)"}
      - {task: *cabinets, formula: "G[0,30](3.06 < x < 3.74 -> y > 0.36)"}
      - {task: *cabinets, formula: "G[0,30](1.14 < x < 1.84 -> y < -0.38) and G[0,30](3.18 < x < 3.72 -> y < -0.36)"}
      - {task: *cabinets, formula: "G[0,30](1.24 < x < 1.87 -> y < -0.32) and G[0,30](3.04 < x < 3.53 -> y > 0.23)"}
      - {task: *cabinets, formula: "G[0,30](1.29 < x < 1.93 -> y > 0.72) and G[0,30](3.11 < x < 3.71 -> y < -0.63)"}
      - {task: *cabinets, formula: "G[0,30](1.18 < x < 1.96 -> y > 0.69) and G[0,30](3.06 < x < 3.61 -> y < -0.19)"}
      - {task: *cabinets, formula: "G[0,30](1.32 < x < 2.08 -> y < -0.92) and F[0,23.8](x > 4.68)"}
      - {task: *cabinets, formula: "G[0,30](3.13 < x < 3.53 -> y > 0.66) and F[0,20.7](x > 4.53)"}
      - {task: *cabinets, formula: "G[0,30](1.32 < x < 2.07 -> y < -0.48) and G[0,30](3.29 < x < 3.64 -> y > 0.14) and F[0,25.8](x > 4.52)"}
      - {task: *cabinets, formula: "G[0,30](1.19 < x < 1.88 -> y < -0.18) and G[0,30](3.29 < x < 3.72 -> y < -0.37) and F[0,23.2](x > 4.56)"}
  # Drawn like `unseen`, from another seed.
  - name: development
    published: false
    trials: 15
    entries:
      - {task: *cabinets, formula: "G[0,30](1.33 < x < 1.83 -> y < -0.28)"}
      - {task: *cabinets, formula: "G[0,30](3.02 < x < 3.52 -> y > 0.69)"}
      - {task: *cabinets, formula: "G[0,30](1.28 < x < 2.02 -> y < -0.62) and G[0,30](3.02 < x < 3.62 -> y < -0.37)"}
      - {task: *cabinets, formula: "G[0,30](1.16 < x < 2.12 -> y > 0.74) and G[0,30](2.99 < x < 3.54 -> y > 0.66)"}
      - {task: *cabinets, formula: "G[0,30](1.29 < x < 2.03 -> y > 0.84) and G[0,30](3.16 < x < 3.81 -> y < -0.49)"}
      - {task: *cabinets, formula: "G[0,30](1.22 < x < 2.04 -> y > 0.79) and G[0,30](2.99 < x < 3.51 -> y < -0.21)"}
      - {task: *cabinets, formula: "G[0,30](1.36 < x < 2.09 -> y > 0.43) and F[0,26.8](x > 4.62)"}
      - {task: *cabinets, formula: "G[0,30](3.09 < x < 3.57 -> y > 0.73) and F[0,20.4](x > 4.62)"}
      - {task: *cabinets, formula: "G[0,30](1.06 < x < 2.09 -> y > 0.11) and G[0,30](3.12 < x < 3.72 -> y < -0.43) and F[0,23.6](x > 4.62)"}
      - {task: *cabinets, formula: "G[0,30](1.39 < x < 1.88 -> y < -0.48) and G[0,30](2.96 < x < 3.82 -> y < -0.53) and F[0,19.1](x > 4.56)"}
      - {task: *cabinets, formula: "G[0,30](1.34 < x < 1.84 -> y > 0.01)"}
      - {task: *cabinets, formula: "G[0,30](3.11 < x < 3.61 -> y > 0.93)"}
      - {task: *cabinets, formula: "G[0,30](1.18 < x < 1.98 -> y > 0.37) and G[0,30](3.02 < x < 3.61 -> y < -0.14)"}
      - {task: *cabinets, formula: "G[0,30](1.37 < x < 2.14 -> y > 0.27) and G[0,30](3.22 < x < 3.52 -> y > 0.53)"}
      - {task: *cabinets, formula: "G[0,30](1.28 < x < 2.12 -> y < -0.43) and G[0,30](3.17 < x < 3.53 -> y > 0.93)"}
      - {task: *cabinets, formula: "G[0,30](1.18 < x < 1.96 -> y < -0.59) and G[0,30](3.14 < x < 3.78 -> y > 0.78)"}
      - {task: *cabinets, formula: "G[0,30](1.26 < x < 2.14 -> y > 0.93) and F[0,26.1](x > 4.61)"}
      - {task: *cabinets, formula: "G[0,30](3.02 < x < 3.69 -> y > 0.68) and F[0,19.8](x > 4.68)"}
      - {task: *cabinets, formula: "G[0,30](1.12 < x < 1.89 -> y > 0.64) and G[0,30](2.99 < x < 3.84 -> y < -0.78) and F[0,24.1](x > 4.57)"}
      - {task: *cabinets, formula: "G[0,30](1.08 < x < 1.96 -> y < -0.66) and G[0,30](3.26 < x < 3.58 -> y > 0.66) and F[0,22.1](x > 4.61)"}
      - {task: *cabinets, formula: "G[0,30](1.31 < x < 2.14 -> y > 0.91)"}
      - {task: *cabinets, formula: "G[0,30](3.18 < x < 3.83 -> y > 0.28)"}
      - {task: *cabinets, formula: "G[0,30](1.29 < x < 1.97 -> y < -0.49) and G[0,30](2.99 < x < 3.57 -> y > 0.84)"}
      - {task: *cabinets, formula: "G[0,30](1.39 < x < 2.08 -> y < -0.79) and G[0,30](3.04 < x < 3.58 -> y > 0.86)"}
      - {task: *cabinets, formula: "G[0,30](1.06 < x < 2.04 -> y > 0.71) and G[0,30](3.26 < x < 3.59 -> y > 0.46)"}
      - {task: *cabinets, formula: "G[0,30](1.12 < x < 1.97 -> y > 0.34) and G[0,30](3.17 < x < 3.84 -> y > 0.76)"}
      - {task: *cabinets, formula: "G[0,30](1.31 < x < 1.89 -> y > 0.64) and F[0,26.1](x > 4.69)"}
      - {task: *cabinets, formula: "G[0,30](3.16 < x < 3.84 -> y < -0.16) and F[0,23.8](x > 4.59)"}
      - {task: *cabinets, formula: "G[0,30](1.07 < x < 1.86 -> y > 0.22) and G[0,30](2.97 < x < 3.72 -> y > 0.08) and F[0,20.9](x > 4.61)"}
      - {task: *cabinets, formula: "G[0,30](1.38 < x < 1.92 -> y < -0.63) and G[0,30](3.28 < x < 3.72 -> y > 0.21) and F[0,21.1](x > 4.53)"}
