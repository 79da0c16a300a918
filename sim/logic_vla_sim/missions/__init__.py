"""LTL missions: the two flat scenes, their tasks, and missions in the warehouse. See docs/missions.md."""
