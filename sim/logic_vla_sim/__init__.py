"""Simulated scenes, their scripted experts, and rollouts of a policy in them."""
