# A request for a chunk.
string task_id
string instruction
string spec              # empty asks for the STL-blind base
float64 time_s           # of the pose, on the formula's clock
Waypoint pose
sensor_msgs/Image image
