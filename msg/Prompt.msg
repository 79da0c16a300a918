# A request for a chunk.
string task_id
string instruction
string spec              # empty asks for the STL-blind base
string regions_json      # those that the formula names, as in a regions file; empty for none
float64 time_s           # of the pose, on the formula's clock
Waypoint pose
sensor_msgs/Image image

# For choosing among the candidates. The policy gets none of this.
float64 duration_s       # these three are the task's
float64 period_s
bool stop_on_violation
Waypoint[] history       # the measured poses, one a period from the clock's 0 up to time_s
float64 latency_s        # from time_s to when the chunk is expected
sensor_msgs/PointCloud2[<=1] obstacles  # the latest scan in the formula's frame, if the robot has a scanner
