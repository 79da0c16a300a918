# A request for a chunk.
string task_id
string instruction
string spec              # empty asks for the STL-blind base
string regions_json      # those that the formula names, as in a regions file; empty for none
float64 time_s           # of the pose, on the formula's clock
Waypoint pose
sensor_msgs/Image image
