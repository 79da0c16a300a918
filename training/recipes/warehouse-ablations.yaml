# The paper's Table II. Its methods cannot share their training, so all get a shorter one.
extends: warehouse
sft: {steps: 2000}
preference: {steps: 500}
