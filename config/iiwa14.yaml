# KUKA LBR iiwa 14 on position, through lbr_fri_ros2_stack. Launch with namespace:=lbr.
description: models/iiwa14.urdf
gravity: firmware
home: [0, 0.3, 0, -1.5708, 0, 1.2708, 0]
armature: 0.1  # not published; only the simulator uses it
tool: {link: lbr_link_ee}
obstacles:
  # The plane that the arm is mounted on. For an arm on a pedestal, remove it with 'table: null'.
  table: {type: plane, frame: base}

rates: {goal: 30, control: 100}  # the stack's default, which must match the FRI period
state: {topic: joint_states, rate: 100, measures_torque: true}
delay: 0.015

drivers:
  superdex_arm:
    type: joint_trajectory_controller
    interface: position
    joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
unfit:
  effort: the iiwa's torque mode needs a position with every torque, which this driver does not send. Use position

reference:
  servo_lag: 0.055  # the stack smooths positions with a time constant of 0.04 s, and the delay adds to that
limits:
  tracking_error: 0.1

modes:
  impedance:  # from the torques that the joints measure
    optional: true
    controllers:
      arm: {type: ADMITTANCE, params: {contact_damping: 6000}}  # its commands take longer to act
    limits: {goal_distance: 0.01, goal_angle: 0.05}
