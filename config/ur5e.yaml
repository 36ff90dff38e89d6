# Universal Robots UR5e on torque, which needs PolyScope 5.25.1 or 10.12.1. See also ur5e_position.
description: models/ur5e.urdf
gravity: firmware
home: [0, -1.5708, 1.5708, -1.5708, -1.5708, 0]
armature: 0.1  # not published: a low estimate, which errs toward calling gains unstable
tool: {link: tool0}

obstacles:
  # The plane that the arm is mounted on. For an arm on a pedestal, remove it with 'table: null'.
  table: {type: plane, frame: base}

rates: {goal: 30, control: 500}
state: {topic: joint_states, rate: 500}
delay: 0.005  # the driver runs at 500 Hz

drivers:
  superdex_arm:
    type: joint_trajectory_controller
    interface: effort
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    # These only hold the arm after a stop. Higher ones swing for longer behind a torque-rate limit.
    p: [210, 210, 85, 80, 80, 80]
    d: [52, 52, 19, 10, 10, 10]

sensors:
  wrist:  # the one in the flange. The driver's efforts come from the motors' currents, and do not tell a force
    type: WRIST_WRENCH
    link: tool0
    topic: force_torque_sensor_broadcaster/wrench
    reads_weight: false  # the firmware takes off the payload that it has been told of
    optional: true

controllers:
  arm:
    type: BASIC_JSC_PD
    feedforward: true
    params:
      kp: [1200, 1200, 600, 150, 150, 150]
      kd: [80, 80, 40, 8, 8, 8]

limits:
  # UR publishes no limit. The large joints need this rate to stop a stream within 10 mm of its last goal.
  effort_rate: [1500, 1500, 1500, 1000, 1000, 1000]

sim:
  timestep: 0.002

# A config that extends this one, and that one of these modes does not fit, goes without that mode.
modes:
  impedance:
    optional: true
    controllers:
      arm: {type: CARTESIAN_IMPEDANCE}
    limits: {goal_distance: 0.01, goal_angle: 0.05}
  guide:
    optional: true
    controllers:
      arm: {type: HAND_GUIDING}
