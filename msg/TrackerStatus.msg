# The tracker's heartbeat, at 10 Hz.
builtin_interfaces/Time stamp
bool armed
string[] blockers        # what stands in the way of arming
string task_id           # the task taken up
string stop_code         # why that task is not moving, such as pose_stale; empty if nothing stops it
string stop_text         # the same in words
bool ended               # the stop is for good, not a hold
Stop[] stops             # of that task
