# Whether the policy server answers, at 2 Hz.
string card_json         # what the policy says about itself; empty while it cannot be reached
string problem           # why it cannot
