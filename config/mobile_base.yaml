# A small differential base with one lidar. It needs no model.
frame: base_link

base:
  radius_m: 0.2
  margin_m: 0.05
  max_speed_mps: 0.5
  max_turn_radps: 1.5
  output: {topic: cmd_vel, type: TwistStamped}  # or Twist, here and on each layer
  odometry: {topic: odom, timeout_s: 0.5}
  layers:
    teleop: {topic: cmd_vel_teleop, type: TwistStamped, priority: 100, timeout_s: 0.5}
    nav: {topic: cmd_vel_nav, type: TwistStamped, priority: 10, timeout_s: 0.5}
  sources:
    scan: {kind: scan, topic: scan, timeout_s: 0.5}

stops:
  estop: {topic: estop}  # true latches the stop until `decision-gate reset`
