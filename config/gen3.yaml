# Kinova Gen3 with 7 joints, on position. Joints 1, 3, 5 and 7 are continuous.
description: models/gen3.urdf
gravity: firmware
home: [0, 0.26, 3.14, -2.27, 0, 0.96, 1.57]
armature: 0.1  # not published; only the simulator uses it
tool: {link: end_effector_link}

obstacles:
  # The plane that the arm is mounted on. For an arm on a pedestal, remove it with 'table: null'.
  table: {type: plane, frame: base}

rates: {goal: 30, control: 500}
state: {topic: joint_states, rate: 1000}

drivers:
  superdex_arm:
    type: joint_trajectory_controller
    interface: position
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
unfit:
  effort: ros2_kortex offers an effort interface, and never sends it to the arm. Use position

limits:
  tracking_error: 0.07

sim:
  wraps_continuous_joints: true

modes:
  impedance:  # it is there once the config gives the arm a wrist sensor
    optional: true
    controllers:
      arm: {type: ADMITTANCE}
    limits: {goal_distance: 0.01, goal_angle: 0.05}
