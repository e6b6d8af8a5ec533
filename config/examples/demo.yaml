# The robot of `make demo`: a small base that drives and looks only when an action is approved.
base:
  radius_m: 0.2
  max_speed_mps: 0.5
  max_turn_radps: 1.5
  layers:
    actions: {priority: 10}
  sources:
    scan: {topic: scan, timeout_s: 2.0}
  odometry: {timeout_s: 2.0}

facts:  # no rule reads it; the demo does, to know that the gate has seen the box
  lidar.ahead_m: {topic: scan, type: sensor_msgs/msg/LaserScan, field: ranges.180, timeout_s: 2.0}

observers:
  camera: {topic: observations, lifetime_s: 300}

skills:
  move: &move
    description: "Drive {distance_m} m ahead along the corridor"
    params:
      distance_m: {min: 0.1, max: 2}
      speed_mps: {min: 0.1, max: 0.5}
    layer: actions
    target:
      velocity: {forward_mps: params.speed_mps, duration_s: params.distance_m / params.speed_mps}
  deliver:
    <<: *move
    description: "Drive {distance_m} m ahead into the delivery bay"
    always_s2: true  # a person must approve each one
  observe:
    description: "Look at the {target} with the camera, without moving"
    params:
      target: {type: text, choices: [shelf, floor]}
    target: {topic: camera/look, type: std_msgs/msg/String, message: {data: "{target}"}}
