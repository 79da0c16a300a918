"""The logic-vla command."""
