# Universal Robots UR5e on position, through the controller that its driver already has.
extends: ur5e

drivers:
  superdex_arm: null
  forward_position_controller:
    type: forward_command_controller
    interface: position
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]

controllers:
  arm: null

limits:
  effort_rate: null
  # If this process dies, its last command stays in force, and a freed arm can jump up to twice this far.
  tracking_error: 0.07

modes:
  impedance:
    optional: true
    controllers:
      arm: {type: ADMITTANCE}
  guide: null
