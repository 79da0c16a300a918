# The prompt node's heartbeat, at 10 Hz, with the task in hand.
builtin_interfaces/Time stamp
string sender            # new for each process

string id                # empty when there is no task
string instruction
string spec              # empty for no formula
string regions_json      # those that the formula names, as in a regions file; empty for none
float64 duration_s       # the robot drives for this long
float64 period_s         # between the monitor's samples
bool stop_on_violation
Waypoint origin          # the formula's frame, as a pose in the pose topic's frame
bool started
float64 started_s        # the ROS time at which the formula's clock read 0
string hindrance         # camera_stale or server_down, while that keeps the next chunk from coming
