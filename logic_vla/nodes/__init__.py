"""Thin rclpy shells over `logic_vla.runtime`, and the table of processes that a launch starts."""
