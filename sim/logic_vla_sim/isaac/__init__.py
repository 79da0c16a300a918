"""The warehouse as a USD stage, and the drone on it in Isaac Sim. See docs/isaac.md."""
