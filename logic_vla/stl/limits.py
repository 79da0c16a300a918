"""Formulas past these limits are refused before any work is done on them."""

MAX_CHARACTERS = 20_000  # as typed, and as printed with its definitions written out
MAX_DEPTH = 64  # of the syntax tree
MAX_NODES = 10_000  # counting twice the operands that `iff` and a delayed `until` or `since` read twice
MAX_SECONDS = 10_000_000  # any one bound, and the bounds of nested operators added up
MAX_STEPS = 10_000_000  # the same, in samples
