# Franka FR3 with the Franka Hand. Launch its driver with load_gripper:=true.
extends: fr3
description: models/fr3_hand.urdf
home: {fr3_finger_joint1: 0.04}
tool: {link: fr3_hand_tcp}  # between the fingertips

drivers:
  franka_gripper:
    type: franka_gripper
    joints: [fr3_finger_joint1]

gripper: {open: 0.04, closed: 0, force: 20}
