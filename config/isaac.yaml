# The warehouse's drone behind Isaac Sim's ROS 2 bridge. docs/isaac.md says what the stage's graph must do.
format_version: 1

topics:
  # The default names of the bridge's Camera Helper, Publish Odometry and Subscribe Twist nodes, with each one's
  # nodeNamespace set to `isaac`. A bare /cmd_vel would also command any real base on the network.
  image: /isaac/rgb
  pose: /isaac/odom
  pose_type: Odometry
  cmd_vel: /isaac/cmd_vel
  # The bridge has none of its own. It must keep publishing, or the drone will not arm.
  estops: [/isaac/estop]
  bumpers: []

limits:
  max_speed_mps: 2.5
  max_climb_mps: 2.0
  max_yaw_rate_radps: 1.5
  max_acceleration_mps2: 6.0
  max_yaw_acceleration_radps2: 4.0
  braking_s: 0.25

gains:
  position_per_s: 1.5
  yaw_per_s: 1.5
  window_s: 0.5
  preview_s: 0.4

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

timeouts:
  pose_s: 0.2
  camera_s: 0.5
  estop_s: 0.5
  heartbeat_s: 0.5
  reply_s: 5.0
