"""The control code shared by the ROS nodes, rollouts and tests. Time is an argument; there is no I/O."""
