# The Toyota HSR. Copy this file for your robot and launch with config:=FILE.
format_version: 1

topics:
  image: /head_rgbd_sensor/rgb/image_rect_color
  image_type: Image
  # Newer bring-up has /switched_odom, and Gazebo /odom. For the map frame: /global_pose, of type PoseStamped.
  pose: /omni_base_controller/wheel_odom
  pose_type: Odometry
  # Plans are checked against it, and no task starts without it. Write '' for a robot that has none.
  scan: /scan
  scan_type: LaserScan
  cmd_vel: /omni_base_controller/cmd_vel
  # Nav2's bases take TwistStamped.
  cmd_vel_type: Twist
  # While the joystick's deadman is held, the stack says nothing to the base.
  joy: /joy
  # Each must keep publishing, or the robot will not arm. An HSR-C adds /emergency_stop_button and /wireless_stop_button.
  estops: [/runstop_button]
  # Each must have a publisher, or the robot will not arm.
  bumpers: [/base_f_bumper_sensor, /base_b_bumper_sensor]

limits:
  # Or differential.
  drive: holonomic
  max_speed_mps: 0.33
  max_climb_mps: 0.0
  max_yaw_rate_radps: 1.0
  max_acceleration_mps2: 0.8
  max_yaw_acceleration_radps2: 2.0

gains:
  position_per_s: 1.5
  yaw_per_s: 1.5
  window_s: 0.5
  preview_s: 0.2

# Places in sensor_msgs/Joy. These are the DualShock 4's, as the HSR's own joystick node reads it.
joystick:
  # L1.
  deadman_buttons: [4]
  # The left stick, and the right one.
  forward_axis: 1
  left_axis: 0
  turn_axis: 3
  # Triangle, cross and circle. Centre the sticks first: with these buttons, the HSR's own node moves the arm.
  start_button: 2
  keep_button: 0
  discard_button: 1
  timeout_s: 0.3

# base_range_sensor_link, from base_link.
scanner:
  position_m: [0.1675, 0.0, 0.1844]
  rpy_rad: [0.0, 0.0, 0.0]

# docs/selection.md explains these.
selection:
  candidates: 16
  repair: true
  margin_m: 0.08
  radius_m: 0.25
  clearance_m: 0.35
  agreement_m: 0.15
  bend_m: 0.4
  memory_s: 0.0

timeouts:
  pose_s: 0.3
  camera_s: 0.5
  scan_s: 0.5
  estop_s: 0.5
  heartbeat_s: 0.5
  reply_s: 5.0
