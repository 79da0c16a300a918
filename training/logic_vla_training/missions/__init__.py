"""LTL missions: the agents, their grounder, their training and their scores. See docs/missions.md."""
