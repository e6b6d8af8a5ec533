# A TurtleBot 3 Burger under Nav2, with the gate last. launch/nav2.launch.py makes the remappings.
frame: base_link

base:
  # The collision box and the wheels of its URDF. The axle is near the front.
  polygon_m: [[0.04, 0.09], [-0.035, 0.09], [-0.105, 0.07], [-0.105, -0.07], [-0.035, -0.09], [0.04, -0.09]]
  max_speed_mps: 0.22
  max_turn_radps: 2.84
  # Topics are TwistStamped, as in TurtleBot 3's own parameters. Nav2's defaults on Jazzy are Twist.
  output: {topic: cmd_vel}
  layers:
    teleop: {topic: cmd_vel_joy, priority: 100, pauses_goals: true}
    # The last centimetres to a dock are nearer than the lidar can measure.
    dock: {topic: cmd_vel_dock, priority: 20, may_dock: true, may_creep: true}
    # The collision monitor's output. Only a goal that came through the gate may drive.
    nav: {topic: cmd_vel_monitored, priority: 10, needs_action: true}
  sources:
    scan: {topic: scan, timeout_s: 0.7}  # it turns at 5 Hz

stops:
  estop: {topic: estop}

proposers:
  navigation: {level: L1}  # hard rules only; with a source of observations, make it L2

skills:
  navigate:
    description: Drive to {target_zone}
    params:
      goal: {type: message}
    requires: ['params.goal.behavior_tree == ""']  # a tree of the client's own could do anything
    observations: []
    layer: nav
    position:
      x_m: params.goal.pose.pose.position.x
      y_m: params.goal.pose.pose.position.y
      in_frame: params.goal.pose.header.frame_id == "map"
    proxy: {action: navigate_to_pose, proposer: navigation}
    target: {action: nav2/navigate_to_pose, type: nav2_msgs/action/NavigateToPose, message: "{goal}"}
