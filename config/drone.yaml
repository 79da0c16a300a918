# A quadcopter whose flight controller takes velocity commands. Copy this file for yours and launch with config:=FILE.
# The stack never takes off, lands or cuts the motors. A stop is zero velocity for 0.5 s and then silence, so the flight
# controller must hold its position when commands cease. See "The drone" in docs/ros.md.
format_version: 1

# These are no autopilot's own names, so nothing flies until you connect them.
topics:
  image: /drone/image
  # z is the height above the floor, up.
  pose: /drone/odom
  pose_type: Odometry
  # A depth camera or a lidar. Plans are checked against it, and no task starts without it. Write '' for none.
  scan: /drone/points
  scan_type: PointCloud2
  # Forward, left, up and yaw rate, in the level frame of the drone's heading.
  cmd_vel: /drone/cmd_vel
  # Each must keep publishing, or the stack will not arm. Pressed means hover: it is not a kill switch.
  estops: [/drone/estop]
  # Each must have a publisher, or the stack will not arm. Write [] for a drone that cannot sense contact.
  bumpers: [/drone/contact]

# The simulated warehouse's, which the shipped policy is trained for. Start a real drone far lower.
limits:
  max_speed_mps: 2.5
  max_climb_mps: 2.0
  max_yaw_rate_radps: 1.5
  max_acceleration_mps2: 6.0
  max_yaw_acceleration_radps2: 4.0
  # The speed is held to the free distance ahead, less coasting and the gap, over this time.
  braking_s: 0.25
  stop_gap_m: 0.1

gains:
  position_per_s: 1.5
  yaw_per_s: 1.5
  window_s: 0.5
  preview_s: 0.4

# From the level frame of the drone's heading. A camera's optical frame, looking ahead, is [-1.5708, 0, -1.5708].
scanner:
  position_m: [0.0, 0.0, 0.0]
  rpy_rad: [0.0, 0.0, 0.0]

# docs/selection.md explains these.
selection:
  candidates: 16
  repair: true
  margin_m: 0.25
  radius_m: 0.3
  clearance_m: 0.5
  agreement_m: 0.25
  bend_m: 1.2
  memory_s: 6.0

# At full speed, each 0.1 s here is 0.25 m flown before the stop begins.
timeouts:
  pose_s: 0.2
  camera_s: 0.5
  scan_s: 0.5
  estop_s: 0.5
  heartbeat_s: 0.5
  reply_s: 5.0
