"""Agents for LTL missions, and the grounders that tell them which symbol holds. See docs/missions.md."""
