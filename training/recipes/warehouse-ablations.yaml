# The paper's Table II. Each of its methods needs an STL-SFT run of its own, so all get a shorter one.
extends: warehouse.yaml
sft: {steps: 2000}
