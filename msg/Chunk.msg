# The policy's answer. Waypoint i is due at time_s + (i + 1) * period_s on the formula's clock.
string task_id
float64 time_s           # the prompt's
float64 period_s
Waypoint[] waypoints
string error             # why there are no waypoints
bool rejected            # the error is in the policy's waypoints, and not in reaching it
string source            # sampled, continued, repaired or waited
string warning           # such as a clause that looks out of reach
bool stops_short         # waiting has cost the destination
