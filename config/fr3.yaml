# Franka FR3: joint goals, with a joint PD law on the effort interface.
description: models/fr3.urdf
gravity: firmware
home: [0, -0.7854, 0, -2.3562, 0, 1.5708, 0.7854]
armature: [0.195, 0.195, 0.195, 0.195, 0.074, 0.074, 0.074]  # MuJoCo Menagerie's figures
tool: {link: fr3_link8}

obstacles:
  # The plane that the arm is mounted on. For an arm on a pedestal, remove it with 'table: null'.
  table: {type: plane, frame: base}

rates: {goal: 30, control: 500}
state:
  # Plain joint_states is merged at 30 Hz, and keeps looking fresh when the driver has stopped.
  topic: franka/joint_states
  rate: 1000
  measures_torque: true

drivers:
  superdex_arm:
    type: joint_trajectory_controller
    interface: effort
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    # These only hold the arm after a stop. Stiffer ones swing behind the torque-rate limit,
    # above all on joints 1 and 3, which can turn against each other with almost no inertia.
    p: [80, 200, 80, 150, 100, 80, 30]
    d: [23, 48, 22, 35, 10, 10, 5]
unfit:
  position: franka_ros2 does not filter positions, so streaming them trips a discontinuity reflex. Use effort

controllers:
  arm:
    type: BASIC_JSC_PD
    feedforward: true
    params:
      kp: [600, 600, 600, 600, 250, 150, 50]  # Franka's own, from its MoveIt set-up
      kd: [30, 30, 30, 30, 10, 10, 5]

limits:
  effort_rate: 1000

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
