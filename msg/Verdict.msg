# The monitor's heartbeat, at 10 Hz.
builtin_interfaces/Time stamp
string sender            # new for each process

string task_id
string verdict           # satisfied, violated or pending; empty without a formula
float64 lower            # bounds on the robustness; they may be infinite
float64 upper
bool finished            # the last sample is in
string refusal           # why the formula cannot be monitored
string jump              # pose_jump or clock_jump. The verdict is then pending for good
