# The demo's world, for ir-sim. The box is the last obstacle; it starts outside the corridor.
world: {width: 9, height: 5, offset: [-1, -2.5], step_time: 0.05, collision_mode: stop}
robot:
  - kinematics: {name: diff}
    shape: {name: circle, radius: 0.2}
    state: [0, 0, 0]
    vel_max: [1, 2]
    vel_min: [-1, -2]
    acce: [1.5, 4]
    sensors:
      - {name: lidar2d, range_min: 0.05, range_max: 6, angle_range: 6.2657, number: 360}
obstacle:
  - {shape: {name: rectangle, length: 7.6, width: 0.1}, state: [3, 0.9, 0]}
  - {shape: {name: rectangle, length: 7.6, width: 0.1}, state: [3, -0.9, 0]}
  - {shape: {name: rectangle, length: 1.2, width: 0.25}, state: [2, 0.72, 0]}  # the shelf
  - {shape: {name: rectangle, length: 0.3, width: 0.4}, state: [0, -2, 0]}
