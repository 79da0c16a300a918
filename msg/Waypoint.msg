# A pose in the formula's frame.
float64 x    # m
float64 y    # m
float64 z    # m
float64 yaw  # rad
