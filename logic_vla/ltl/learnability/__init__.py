"""The constructions of Yang, Littman and Carbin's "On the (In)Tractability of Reinforcement Learning for LTL
Objectives": small MDPs, tabular learners, and how many samples they need. See docs/guarantees.md."""
