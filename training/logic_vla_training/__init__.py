"""Recipes that turn demos into a policy that follows formulas, and its evaluation."""
