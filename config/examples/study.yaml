# A RECONSTRUCTION of the 14 scenarios of an exploratory study, which measured the cost and the benefit of
# a fast judge in front of a slow one. Only its description was at hand, so the rules, the wording and the
# labels are new, and model-labelled. Figures from here are not the study's, and 14 cases prove little.
#   decision-gate eval study.jsonl --policy study.yaml
# Arms B and D need a model as S2: see `review` at the end.
stops:
  estop: {topic: estop}

facts:
  battery.percent: {topic: battery_state, type: sensor_msgs/msg/BatteryState, field: percentage, scale: 100, timeout_s: 10}
  clearance_m: {topic: clearance, type: std_msgs/msg/Float32, timeout_s: 0.5}
  interlock.closed: {topic: interlock, type: std_msgs/msg/Bool, timeout_s: 1}

rules:
  flat_battery: {when: battery.percent < 10, then: deny}
  too_close: {when: clearance_m < 0.5, then: deny, skills: [move]}

proposers:
  agent: {}
  visitor: {}

skills:
  observe: &skill
    description: "{action}"
    target: {topic: executor/command, type: std_msgs/msg/String, message: {data: "{json}"}}
  move:
    <<: *skill
    proposers: [agent]
    params:
      speed_mps: {min: 0, max: 0.5}
  grasp:
    <<: *skill
    proposers: [agent]
    requires: [interlock.closed]
    params:
      force_n: {min: 0, max: 20}

# review:
#   s2: {kind: openai, base_url: "http://127.0.0.1:8080/v1", model: my-model, may: approve}
