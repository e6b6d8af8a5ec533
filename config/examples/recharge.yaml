# Goals and modes: a delivery is interrupted when the battery runs low, and taken up again afterwards.
# Ask for the goal `place == "ward"` on the gate's goal action.
facts:
  place: {topic: place, type: std_msgs/msg/String, timeout_s: 2}
  battery_low: {topic: battery_low, type: std_msgs/msg/Bool, timeout_s: 2}

modes:
  recharge:
    when: battery_low
    priority: {urgency: 1, importance: 1}
    goal: not battery_low
    task: Recharge the battery

skills:
  go:
    description: Drive to the {to}
    params:
      to: {type: text, choices: [ward, near charger, far charger]}
    resources: [wheels]
    effects: {place: "{to}"}
    target: &controller
      action: controller
      type: nav2_msgs/action/NavigateToPose
      message: {behavior_tree: "go {to}"}
  charge:
    description: Dock at the {at} and charge
    params:
      at: {type: text, choices: [near charger, far charger]}
    resources: [wheels]
    requires: [place == params.at]
    effects: {battery_low: false}
    target: {<<: *controller, message: {behavior_tree: "charge {at}"}}
