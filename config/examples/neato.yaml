# A Neato vacuum base. Its lidar looks over low obstacles, so the bumper is a source too.
#   decision-gate audit BAG --policy config/examples/neato.yaml
frame: base_link

base:
  radius_m: 0.2
  max_speed_mps: 0.5
  max_turn_radps: 1.5
  output: {topic: cmd_vel, type: Twist}
  odometry: {topic: odom, timeout_s: 0.9}  # it all arrives over Wi-Fi, with gaps
  layers:
    nav: {topic: cmd_vel_nav, type: Twist, priority: 10}
  sources:
    scan: {kind: scan, topic: scan, timeout_s: 1.4}
    bumper:
      kind: bumper
      topic: bump
      type: neato2_interfaces/msg/Bump
      field: [left_front, right_front, left_side, right_side]
      timeout_s: 0.9
