"""Thin rclpy shells over `logic_vla.runtime`, the tables that launches start, and `doctor` and `trials` beside them."""
