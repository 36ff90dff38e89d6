# Universal Robots UR5e on position, with a Robotiq 2F-85 behind ros2_robotiq_gripper's controller.
extends: ur5e_position
description: models/ur5e_robotiq.urdf
tool:
  link: robotiq_85_base_link
  offset: {translation: [0, 0, 0.15]}  # between the pads, 13 mm short of their ends when they are closed

drivers:
  robotiq_gripper_controller:
    type: parallel_gripper_controller
    joints: [robotiq_85_left_knuckle_joint]

gripper: {open: 0, closed: 0.7929, force: 40}
