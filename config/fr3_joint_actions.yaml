# Franka FR3 for a policy: an action is 7 numbers, and the goal is home + 0.5 rad * action.
extends: fr3

actions:
  parts:
    arm: {type: joint_position, scale: 0.5}
