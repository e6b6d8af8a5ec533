# A patrol robot that drives by reflexes alone. Higher layers take over from lower ones, and whatever
# they ask for still passes the limits and the stopping envelope.
facts:
  battery.percent: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, scale: 100, timeout_s: 10}

base:
  radius_m: 0.2
  max_speed_mps: 0.5
  max_turn_radps: 1.5
  sources:
    scan: {topic: scan}
  layers:
    teleop: {priority: 100, topic: cmd_vel_teleop}
    docking: {priority: 50, topic: cmd_vel_dock, needs_action: true, may_dock: true}
    energy: {priority: 40}
    recover: {priority: 30}
    avoid: {priority: 20}
    patrol: {priority: 10}
  reflexes:
    charge:
      layer: energy
      when: battery.percent < 15
      until: battery.percent > 80
      mask: [recover, avoid, patrol]
      propose: {skill: dock, proposer: reflexes, task: Recharge the battery}
    back_out:
      layer: recover
      when: reflex.oscillating or reflex.stuck
      drive: {forward_mps: -0.1, turn_radps: 1.0}
    # Once it has begun, a turn keeps its direction until the way is well clear.
    turn_left:
      layer: avoid
      when: obstacle.ahead_m < 0.3 and obstacle.left_m >= obstacle.right_m
      until: obstacle.ahead_m > 0.4
      drive: {turn_radps: 1.2}
    turn_right:
      layer: avoid
      when: obstacle.ahead_m < 0.3 and obstacle.left_m < obstacle.right_m
      until: obstacle.ahead_m > 0.4
      drive: {turn_radps: -1.2}
    cruise:
      layer: patrol
      drive: {forward_mps: 0.35}

skills:
  dock:
    description: Drive onto the charging dock
    target: {service: dock, type: std_srvs/srv/Trigger}
    layer: docking
    proposers: [reflexes]
    observations: []

proposers:
  reflexes: {level: L1}

stops:
  estop: {topic: estop}
