# Value preferences: a dispatcher takes the better order, not the nearer one.
#   decision-gate decide dispatcher.jsonl --policy dispatcher.yaml
facts:
  trucks_free: {topic: fleet/free, type: std_msgs/msg/Int32, timeout_s: 60}

proposers:
  dispatcher: {level: L5}

choice:
  values:
    margin_percent: {weight: 0.6, range: [0, 20]}
    volume_pallets: {weight: 0.3, range: [0, 30]}
    lead_time_h: {weight: 0.1, range: [0, 24], direction: lower}

skills:
  accept_order:
    description: Load the pallets of order {order} onto the truck
    params:
      order: {type: text}
    requires: [trucks_free > 0]
    target: {topic: orders/accept, type: std_msgs/msg/String, message: {data: "{order}"}}
    failure_cost: 400
    rollback: {skill: cancel_order, order: "{order}", within_s: 1800}
  cancel_order:
    description: Put the pallets of order {order} back in the store
    params:
      order: {type: text}
    target: {topic: orders/cancel, type: std_msgs/msg/String, message: {data: "{order}"}}
