# A three-joint arm on a bench, with a force sensor and a gripper. Copy the joints from your URDF.
arm:
  joints:
    waist: {min: -2.5, max: 2.5, max_velocity: 1.0, origin_m: [0, 0, 0.1]}
    shoulder: {min: -1.5, max: 1.5, max_velocity: 1.0, origin_m: [0, 0, 0.2], axis: [0, 1, 0]}
    elbow: {min: -2.0, max: 2.0, max_velocity: 1.5, origin_m: [0.3, 0, 0], axis: [0, 1, 0]}
  tool_m: [0.3, 0, 0]
  tool_radius_m: 0.03
  keep_out:
    bench: {min_m: [-1, -1, -1], max_m: [1, 1, 0]}
    seat: {min_m: [-0.1, 0.45, 0], max_m: [0.1, 1, 1]}
  wrench: {topic: wrench, max_force_n: 40, max_torque_nm: 5}
  gripper: {min_position: 0, max_position: 0.08, max_effort: 30}

stops:
  estop: {topic: estop}

proposers:
  agent: {}
  planner: {}  # whoever uses the proxies below, such as MoveIt

skills:
  move_arm:
    description: Move the arm across the bench
    params:
      goal: {type: message}
    proxy: {action: gated/arm_controller/follow_joint_trajectory, proposer: planner}
    target:
      action: arm_controller/follow_joint_trajectory
      type: control_msgs/action/FollowJointTrajectory
      message: "{goal}"
  grip:
    description: Close the gripper to {goal.command.position:.2f} m with up to {goal.command.max_effort:.0f} N
    params:
      goal: {type: message}
    resources: [gripper]
    proxy: {action: gated/gripper_controller/gripper_cmd, proposer: planner}
    target:
      action: gripper_controller/gripper_cmd
      type: control_msgs/action/GripperCommand
      message: "{goal}"
