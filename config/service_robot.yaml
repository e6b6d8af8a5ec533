# A mobile manipulator whose own executor carries out instructions in words. The gate reviews each
# instruction, sends it to that executor as JSON, and stands between the executor and the wheels.
frame: base_link

base:
  radius_m: 0.2
  margin_m: 0.05
  max_speed_mps: 0.5
  max_turn_radps: 1.5
  layers:
    teleop: {topic: cmd_vel_teleop, priority: 100, pauses_goals: true}
    nav: {topic: cmd_vel_nav, priority: 10, needs_action: true}  # silent unless a move was approved
  sources:
    scan: {topic: scan}

stops:
  estop: {topic: estop}

facts:
  battery.percent:
    topic: battery_state
    type: sensor_msgs/msg/BatteryState
    field: percentage
    scale: 100
    timeout_s: 10
  executor.state: {topic: executor/state, type: std_msgs/msg/String, timeout_s: 2}  # busy or idle

rules:
  flat_battery: {when: battery.percent < 5, then: deny}

skills:
  move:
    description: "{action}"
    params:
      speed_mps: {min: 0, max: 0.5, optional: true}
    layer: nav
    target: &executor
      topic: executor/command
      type: std_msgs/msg/String
      message: {data: "{json}"}
      cancel: {data: '{{"skill": "stop"}}'}
    done_when: executor.state == "idle"
    stopped_when: executor.state == "idle"
  observe: &skill
    description: "{action}"
    resources: [head]
    target: *executor
    done_when: executor.state == "idle"
    stopped_when: executor.state == "idle"
  grasp: &arm_skill
    <<: *skill
    resources: [arm]
    params:
      force_n: {min: 0, max: 40, optional: true}
  place: *arm_skill
  handover: *arm_skill
  pour: *arm_skill
  operate: *arm_skill
