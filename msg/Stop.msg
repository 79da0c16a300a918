# A hold, a latch, a rejected chunk or an intervention, when it began.
float64 time_s           # on the formula's clock
string code              # such as pose_stale
string text
