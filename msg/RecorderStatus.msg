# The demo recorder's heartbeat, at 10 Hz.
string state             # waiting (for the camera, the pose or the simulator), idle, recording, saving or unsaved
uint32 episodes          # in the dataset
