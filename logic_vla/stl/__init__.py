"""Signal Temporal Logic."""
