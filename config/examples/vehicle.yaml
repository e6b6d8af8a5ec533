# Selection by risk and priority: a vehicle closes on a slower one.
#   decision-gate decide vehicle.jsonl --policy vehicle.yaml
facts:
  speed_kmh: &telemetry {topic: speed, type: std_msgs/msg/Float32, timeout_s: 0.2}
  lead.speed_kmh: {<<: *telemetry, topic: lead/speed}
  lead.gap_m: {<<: *telemetry, topic: lead/gap}
  next_lane.clear: {topic: next_lane/clear, type: std_msgs/msg/Bool, timeout_s: 0.2}

proposers:
  # Numbers alone decide here, so the policy grants the level that needs no review.
  driver: {level: L1}

# Each probability is the share of the gap that the manoeuvre uses up: the closing speed (km/h / 3.6)
# times the seconds for which it goes on closing.
skills:
  continue:
    description: Keep the present speed
    target: &manoeuvre {topic: manoeuvre, type: std_msgs/msg/String, message: {data: "{skill}"}}
    risk:
      probability: (speed_kmh - lead.speed_kmh) / 3.6 * 1.5 / lead.gap_m
      impact: 1
    priority:
      condition: 1 if speed_kmh <= lead.speed_kmh or lead.gap_m > 60 else 0
      urgency: 0.2
      importance: 1
  decelerate:
    description: Slow down to the speed of the vehicle ahead
    target: *manoeuvre
    risk:
      probability: (speed_kmh - lead.speed_kmh) / 3.6 * 0.7 / lead.gap_m
      impact: 0.9
    priority:
      condition: 1 if speed_kmh > lead.speed_kmh and lead.gap_m <= 60 else 0
      urgency: &closing_fast (speed_kmh - lead.speed_kmh) / 3.6 * 2 / lead.gap_m
      importance: 0.8
  stop:
    description: Brake to a halt
    target: *manoeuvre
    risk: {probability: 0.1, impact: 0.5}  # of being hit from behind
    priority:
      condition: 1 if lead.gap_m < 10 else 0.5
      urgency: *closing_fast
      importance: 0.3
  turn:
    description: Change to the next lane
    target: *manoeuvre
    requires: [next_lane.clear]
    risk:
      probability: 0.2 + (speed_kmh - lead.speed_kmh) / 3.6 * 0.7 / lead.gap_m
      impact: 0.9
    priority: {condition: 0.6, urgency: *closing_fast, importance: 0.7}
